"""A script in the place of a model, so that `ess regen run` can be tried without one.

It knows only this example's three files. With `--anchor` it hands back the existing artifact unless
the changed words are pointed out; with `--stubborn`, whenever it is shown one.
"""

import os
import re
import sys

RATES = """\
CURRENCY = "{currency}"


def postage(zone, grams):
    price = {{"home": {home}, "abroad": {abroad}}}[zone]
    return price * 2 if grams {comparison} {heavy} else price
"""
QUOTE = """\
from parcels.rates import postage


def quote(zone, weights):
    return sum(postage(zone, grams) for grams in weights) + {handling}
"""


def element(tag, text):
    found = re.search(rf"^<{tag}\b.*?>\n(.*?)^</{tag}>$", text, re.DOTALL | re.MULTILINE)
    return found[1] if found else ""


def generate(path, prompt):
    instructions = element("instructions", prompt)
    numbers = re.findall(r"\d+", instructions)
    currency = re.search(r"Prices are in (\w+)", element("constraints", prompt))[1]
    if path == "parcels/rates.py":
        comparison = ">=" if "at least" in instructions else ">"
        home, abroad, heavy = numbers
        return RATES.format(currency=currency, home=home, abroad=abroad, comparison=comparison, heavy=heavy)
    if path == "parcels/quote.py":
        return QUOTE.format(handling=numbers[0])
    terms = [*element("input", prompt).splitlines(), f"Prices are in {currency}."]
    return "".join(f"- {term}\n" for term in terms)


prompt = sys.stdin.read()
misses = "--stubborn" in sys.argv or ("--anchor" in sys.argv and not element("changed_words", prompt))
existing = element("existing_artifact", prompt)
file = existing if existing and misses else generate(os.environ["ESS_OUTPUT"], prompt)
print(f"=== BEGIN FILE ===\n{file}=== END FILE ===")
