system: bikes
summary: A town's electric bike hire.
domains: [bikes.docks, bikes.fleet, bikes.rides]
