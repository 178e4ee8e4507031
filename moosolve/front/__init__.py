class FrontTracer: pass
