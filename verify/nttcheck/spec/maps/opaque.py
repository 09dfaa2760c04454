"""Any other kernel. It takes whatever buffers its contract describes, and needs no ring."""

from nttcheck.spec.claims import RangesOnly
from nttcheck.spec.maps.map import Map

MAP = Map("opaque", roles=(), claim=lambda _: RangesOnly())
