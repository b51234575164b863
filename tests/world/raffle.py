from hathor import Address, Blueprint, Context, ContractId, NCFail, export, public, view


class Closed(NCFail):
    pass


@export
class Raffle(Blueprint):
    """Draws a winner.

    Anyone may draw.
    """

    order: str
    draw: int
    winner: Address | None

    @public
    def initialize(self, ctx: Context) -> None:
        self.order = ""
        self.draw = 0
        self.winner = None

    @public
    def shuffle(self, ctx: Context) -> str:
        names = {"ant", "bee", "cat", "dog", "eel", "fox"}
        self.order = " ".join([name for name in names | set(["gnu", "hen"])])
        self.syscall.emit_event(self.order.encode())
        return self.order

    @public
    def roll(self, ctx: Context) -> int:
        self.draw = self.syscall.rng.randbelow(2**60)
        self.winner = ctx.get_caller_address()
        return self.draw

    @public
    def tally(self, ctx: Context, counter: ContractId, amount: int) -> None:
        self.log.info("tallying", amount=amount)
        self.syscall.get_contract(counter, blueprint_id=None).public().add(amount)

    @public
    def close(self, ctx: Context) -> None:
        raise Closed("not today")

    @view
    def get_draw(self) -> int:
        return self.draw
