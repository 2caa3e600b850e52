def enter(height):
    return "too-short" if height < 120 else "entered"
