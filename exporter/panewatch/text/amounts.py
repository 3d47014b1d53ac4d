"""Puts a length of time or a large number into a few characters."""


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


def rough_duration(seconds: float) -> str:
    """In its largest unit alone, for use in a sentence."""
    unit, size = next(
        ((unit, size) for unit, size in (("d", 86400), ("h", 3600), ("min", 60)) if seconds >= size), ("s", 1)
    )
    return f"{max(0, int(seconds // size))} {unit}"


def compact(number: int) -> str:
    rounded = float(f"{number:.3g}")
    scales = ((1e9, "B"), (1e6, "M"), (1e3, "K"))
    return next((f"{rounded / scale:g}{suffix}" for scale, suffix in scales if rounded >= scale), str(number))


def percent(ratio: float) -> str:
    """It rounds down, as the clients do, so only what is full reads 100%."""
    return f"{int(ratio * 100 + 1e-6)}%"
