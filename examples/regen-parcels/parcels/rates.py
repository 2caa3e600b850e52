CURRENCY = "EUR"


def postage(zone, grams):
    price = {"home": 450, "abroad": 1200}[zone]
    return price * 2 if grams > 2000 else price
