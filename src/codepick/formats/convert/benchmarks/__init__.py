"""One module a benchmark. Its quirks become data in the pool, so the runners know none of them."""
