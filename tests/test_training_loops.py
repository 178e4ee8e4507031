"""Ordinary training loops get the right update, or an error that names the cause."""

import pytest
import torch
from torch import nn
from torch.nn.utils import parameters_to_vector
from torch.utils.checkpoint import checkpoint
from torchjd.aggregation import UPGrad

from moosolve.torch import GCGMMO, PSMGD

from .test_torch import DATA, MAKERS, Net, train


def keyed(net, order):
    return lambda data: {key: net(data)["abc".index(key)] for key in order}


@pytest.mark.parametrize("make", MAKERS)
def test_losses_follow_their_keys_through_a_checkpoint(make):
    net = Net()
    expected = train(net, net, make(net), 6)
    net = Net()
    train(keyed(net, "abc"), net, balancer := make(net), 2)
    train(keyed(net, "cab"), net, balancer, 2)
    torch.save(balancer.state_dict(), "state.pt")
    (restored := make(net)).load_state_dict(torch.load("state.pt"))
    torch.testing.assert_close(train(keyed(net, "bca"), net, restored, 2), expected, atol=1e-12, rtol=0)
    with pytest.raises(ValueError, match="keys"):
        train(keyed(net, "ab"), net, restored, 1)


@pytest.mark.parametrize("make", MAKERS)
def test_a_state_without_keys_loads(make):
    net = Net()
    expected = train(net, net, make(net), 4)
    net = Net()
    train(net, net, balancer := make(net), 2)
    (restored := make(net)).load_state_dict({k: v for k, v in balancer.state_dict().items() if k != "keys"})
    assert torch.equal(train(net, net, restored, 2), expected)


def test_a_reentrant_checkpoint_is_refused():
    net = Net()
    features = checkpoint(net.trunk, DATA.clone().requires_grad_(), use_reentrant=True)
    with pytest.raises(ValueError, match="use_reentrant=False"):
        GCGMMO(net.parameters()).step([head(features).sum() for head in net.heads])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_gcgmmo_moves_half_precision_parameters_as_far_as_full_ones(dtype):
    def reached(dtype):
        x = torch.tensor([2.5, 2.75], dtype=dtype, requires_grad=True)
        optimizer = GCGMMO([x])
        for _ in range(300):
            optimizer.step((x - 3).square())
        return x.detach().double()

    torch.testing.assert_close(reached(dtype), reached(torch.float64), atol=0.01, rtol=0)


def test_complex_parameters_are_weighed_as_pairs_of_real_ones():
    pairs = DATA[:3, :2].clone().requires_grad_()
    z = torch.view_as_complex(pairs.detach().clone()).requires_grad_()
    centers = torch.view_as_complex(DATA[3:6].reshape(2, 3, 2).clone())
    for x, as_complex in ((pairs, torch.view_as_complex(pairs)), (z, z)):
        (balancer := PSMGD([x])).backward((as_complex - centers).abs().square().sum(dim=1))
        assert balancer.weights.dtype == torch.float64
    torch.testing.assert_close(torch.view_as_real(z.grad), pairs.grad)
    with pytest.raises(ValueError, match="real parameters"):
        GCGMMO([z])


def test_an_aggregator_is_no_weighting():
    with pytest.raises(ValueError, match="gramian_weighting"):
        PSMGD(Net().parameters(), weighting=UPGrad())


def test_post_accumulate_hooks_see_each_whole_gradient_once():
    trunk, head = (torch.ones(1, requires_grad=True) for _ in range(2))
    seen = {trunk: [], head: []}
    for p in seen:
        p.register_post_accumulate_grad_hook(lambda p: seen[p].append(p.grad.item()))
    balancer = PSMGD([trunk], period=2)
    for _ in range(3):
        trunk.grad = head.grad = None
        balancer.backward([trunk.sum(), (3 * trunk + head).sum()])
    assert seen == {trunk: [1] * 3, head: pytest.approx([0.05 / 4] * 3)}


@pytest.mark.parametrize("is_tied", [False, True])
def test_sparse_embeddings_train_as_dense_ones(is_tied):
    def reached(sparse):
        torch.manual_seed(0)
        net = nn.ModuleList(nn.Embedding(6, 3, sparse=sparse) for _ in range(2)).double()
        trunk, head = net

        def losses(_):
            words = torch.tensor([0, 2, 2])
            tied = trunk.weight.square().sum() if is_tied else 0
            return [trunk(words).sum(), 9 * trunk(words).sum() + head(words).square().sum() + tied]

        train(losses, net, PSMGD(trunk.parameters(), period=2), 4)
        assert head.weight.grad.is_sparse == sparse and trunk.weight.grad.is_sparse == (sparse and not is_tied)
        return parameters_to_vector(net.parameters())

    torch.testing.assert_close(reached(True), reached(False))
