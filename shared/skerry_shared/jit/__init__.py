"""How kernels are compiled and cached, and the types that they share."""
