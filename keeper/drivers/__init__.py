"""Drivers: the few primitives that differ by protocol. `keeper.page` builds everything else on them."""
