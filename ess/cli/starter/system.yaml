format: ess/37
system: $system
version: v1
domains: [$system.orders]
