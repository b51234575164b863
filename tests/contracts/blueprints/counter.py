from hathor import Blueprint, Context, NCFail, export, public, view


class TooLarge(NCFail):
    pass


@export
class Counter(Blueprint):
    count: int

    @public
    def initialize(self, ctx: Context) -> None:
        self.count = 0

    @public
    def increment(self, ctx: Context) -> None:
        self.count += 1

    @public
    def add(self, ctx: Context, amount: int) -> int:
        self.count += amount
        if self.count > 1_000_000_000:
            raise TooLarge("the count is too large")
        return self.count

    @view
    def get_count(self) -> int:
        return self.count
