"""English number words."""

from num2words import num2words

SPELT: dict[str, int] = {num2words(number): number for number in range(100)}
