"""The project's own tests, for `ess regen run --check`."""

import sys

from parcels.quote import quote

if quote("abroad", [500]) <= quote("home", [500]):
    sys.exit("a parcel must cost more abroad than at home")
