"""Random draws as a hash of what they are for, so that none depends on the order of others."""

import math

_MASK = 0xFFFFFFFF
_RADIUS = 1
_ANGLE = 2
_FAILURE = 3
_MAX_SECONDS = 1e8
_SINE_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(10)))


def _mix(bits: int) -> int:
    """Scramble 32 bits. Each product is cut to them, so wrapping and unbounded integers agree."""
    bits &= _MASK
    bits = ((bits ^ (bits >> 16)) * 0x7FEB352D) & _MASK
    bits = ((bits ^ (bits >> 15)) * 0x846CA68B) & _MASK
    return bits ^ (bits >> 16)


def draw_key(seed: int, salt: int, occurrence: int, iteration: int, attempt: int) -> int:
    """What the draws of one attempt are made from.

    `salt` stands for the job and node, and `occurrence` for the run day and the instance's rank in
    it. The time of day plays no part, so a job that is moved keeps its draws.
    """
    return _mix(_mix(_mix(_mix(seed) + salt) + occurrence) + (iteration << 16) + attempt)


def uniform(key: int, purpose: int) -> float:
    return (_mix(key + purpose * 0x9E3779B9) + 0.5) / (_MASK + 1)


def fails(key: int, rate: float) -> bool:
    return uniform(key, _FAILURE) < rate


def normal(key: int) -> float:
    """A standard normal draw (Box-Muller)."""
    radius = math.sqrt(-2.0 * math.log(uniform(key, _RADIUS)))
    return radius * _cosine(uniform(key, _ANGLE))


def _cosine(turns: float) -> float:
    """To 15 digits, as the sine series of an angle within a quarter turn.

    `math.cos` branches on its argument, which is slow for random ones.
    """
    angle = 2.0 * math.pi * (abs(turns - 0.5) - 0.25)
    series = 0.0
    for coefficient in _SINE_SERIES:
        series = series * (angle * angle) + coefficient
    return angle * series


def log_normal(median: int, sigma: float, deviation: float) -> int:
    """The duration that lies `deviation` sigmas from the median: whole seconds, at least one."""
    return max(1, int(min(median * math.exp(sigma * deviation), _MAX_SECONDS) + 0.5))
