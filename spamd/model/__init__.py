"""The mathematics: text in, numbers out, and no I/O."""

from spamd.kernels import Library

KERNELS = Library(__name__, __file__, "the model")
kernel = KERNELS.kernel
