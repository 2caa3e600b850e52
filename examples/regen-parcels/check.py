"""The project's own tests, for `ess regen run --check`."""

import sys

sys.dont_write_bytecode = True

from parcels.quote import quote  # noqa: E402

if quote("abroad", [500]) <= quote("home", [500]):
    sys.exit("a parcel must cost more abroad than at home")
