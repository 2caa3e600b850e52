from parcels.rates import postage


def quote(zone, weights):
    return sum(postage(zone, grams) for grams in weights) + 99
