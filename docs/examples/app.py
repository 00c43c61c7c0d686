"""Adds up the prices of an order, many times over."""


class Order:
    def __init__(self, prices):
        self.prices = prices

    def total(self):
        total = 0
        for price in sorted(self.prices):
            total += round(price * 1.2, 2)
        return total


def main():
    order = Order([n * 7 % 1000 / 10 for n in range(1000)])
    for _ in range(2000):
        order.total()


main()
