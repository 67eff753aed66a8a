"""What the benchmarks share: footage, gateways, gauges and the results."""
