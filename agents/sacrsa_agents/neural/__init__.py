"""Soft actor-critic with neural networks, for discrete and continuous actions.

Tensors here are [feature, sample], with a first axis of members where there are twin networks.
With samples last, every narrow product and softmax runs along the long axis, several times
faster. Gradients are derived by hand, because at these sizes autograd's bookkeeping costs as much
as the arithmetic; the tests hold each of them against autograd.
"""
