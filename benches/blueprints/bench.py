from hathor import Address, Blueprint, Context, ContractId, export, public, view


@export
class Bench(Blueprint):
    count: int
    balances: dict[Address, int]
    table: dict[str, dict[int, list[int]]]
    keys: dict[int, int]
    items: list[int]

    @public
    def initialize(self, ctx: Context) -> None:
        self.count = 0
        self.balances = {}
        self.table = {}
        self.keys = {}
        self.items = []

    @public
    def increment(self, ctx: Context) -> None:
        self.count += 1

    @view
    def get_count(self) -> int:
        return self.count

    @public(allow_deposit=True)
    def deposit(self, ctx: Context) -> None:
        amount = ctx.get_single_action(b"\x00").amount
        self.balances[ctx.caller_id] = self.balances.get(ctx.caller_id, 0) + amount

    @public
    def forward(self, ctx: Context, to: ContractId) -> None:
        self.syscall.get_contract(to, blueprint_id=None).public().increment()

    @public
    def nest(self, ctx: Context, row: str, column: int) -> int:
        cell = self.table.get(row).get(column)
        cell.append(column)
        return len(cell) + cell[0]

    @public
    def fill(self, ctx: Context, count: int) -> None:
        first = len(self.keys)
        for key in range(first, first + count):
            self.keys[key] = key

    @public
    def touch(self, ctx: Context) -> None:
        """Each call writes another key, far from the last."""
        self.count += 1
        self.keys[self.count * 7919 % len(self.keys)] += 1

    @view
    def look_up(self, n: int) -> int:
        return self.keys[n * 7919 % len(self.keys)]

    @public
    def extend(self, ctx: Context, count: int) -> None:
        self.items.extend(range(count))

    @view
    def total(self) -> int:
        return sum(self.items)

    @view
    def spin(self, way: int) -> int:
        """Never ends: with plain steps, with reads, with huge products, or with copies that fuel does not see."""
        number, text = 3, "x" * 1_000_000
        while True:
            number = self.keys.get(number, 0) + number + 1 if way == 1 else number * number if way == 2 else number
            text = text.swapcase() if way == 3 else text
