def total(prices: list[float], discount: float = 0) -> float:
    """The sum of the prices, less a discount in percent."""
    return round(sum(prices) - discount, 2)
