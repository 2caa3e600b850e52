format: ess/1
system: $system
version: v1
domains: [$system.orders]
