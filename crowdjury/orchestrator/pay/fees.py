"""Amazon's fee, and the margin of a default cap."""

CAP_MARGIN = 1.5  # the default cap, as a multiple of the planned cost


def amazon_fee(amount: int, assignments: int = 1) -> int:
    """Return the fee in cents: 20% and at least a cent, doubled on a HIT of ten or more assignments, rounded up."""
    percent = 40 if assignments >= 10 else 20
    return max(1, (amount * percent + 99) // 100)
