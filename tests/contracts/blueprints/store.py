"""Every field type, and every operation on containers."""

from collections import OrderedDict
from typing import NamedTuple, Optional  # noqa: UP035

from hathor import (
    Address,
    Amount,
    Blueprint,
    BlueprintId,
    CallerId,
    Context,
    ContractId,
    SignedData,
    Timestamp,
    TokenUid,
    TxOutputScript,
    VertexId,
    export,
    json_dumps,
    public,
    sha3,
    view,
)


class Entry(NamedTuple):
    owner: Address
    amounts: tuple[Amount, ...]
    note: Optional[str]  # noqa: UP045


@export
class Store(Blueprint):
    number: int
    scalars: tuple[Amount, Timestamp, bool, str, bytes] | None
    ids: tuple[BlueprintId, ContractId, VertexId, TokenUid, TxOutputScript] | None
    last_caller: CallerId
    tags: frozenset[str]
    entries: OrderedDict[tuple[int, str], Entry]
    queue: list[int]
    members: set[int]
    table: dict[str, dict[int, list[int]]]
    groups: list[set[int]]

    @public
    def initialize(self, ctx: Context, queue: list[int]) -> None:
        self.number = 0
        self.scalars = None
        self.ids = None
        self.last_caller = ctx.caller_id
        self.tags = frozenset()
        self.entries = {}
        self.queue = queue
        self.members = {1}
        self.table = {"a": {1: [1, 2]}}
        self.groups = [{1}, set()]

    @public
    def set_number(self, ctx: Context, number: int) -> int:
        self.number = number
        return self.number

    @public
    def divide(self, ctx: Context, by: int) -> int:
        self.number = 1000 // by
        return self.number

    @public
    def set_scalars(self, ctx: Context, amount: Amount, time: Timestamp, flag: bool, text: str, data: bytes) -> None:
        self.scalars = (amount, time, flag, text, data)

    @public
    def set_ids(self, ctx: Context, contract: ContractId, token: TokenUid, script: TxOutputScript) -> None:
        self.ids = (contract, contract, contract, token, script)

    @public
    def set_caller(self, ctx: Context, caller: CallerId, tags: frozenset[str]) -> None:
        self.last_caller = caller
        self.tags = tags

    @public
    def put_entry(self, ctx: Context, key: tuple[int, str], entry: Entry) -> Entry | None:
        old = self.entries.get(key)
        self.entries[key] = entry._replace(amounts=(*entry.amounts, len(self.entries)))
        return old

    @public
    def drop_entry(self, ctx: Context, key: tuple[int, str]) -> bool:
        held = key in self.entries
        del self.entries[key]
        return held

    @public
    def misassign(self, ctx: Context, step: int) -> None:
        self.number += 1
        if step == 0:
            self.number = "text"
        elif step == 1:
            self.queue = []
        elif step == 2:
            self.undeclared = 1
        elif step == 3:
            del self.members
        elif step == 4:
            self.entries["wrong"] = None
        elif step == 5:
            self.number = len(list(self.table))
        elif step == 6:
            self.number = self.queue[0:1]
        elif step == 7:
            self.queue = self.queue
        elif step == 8:
            self.queue.pop(0)
        elif step == 9:
            return 1

    @public
    def use_queue(self, ctx: Context, step: int, item: int) -> int | None:
        queue = self.queue
        if step == 0:
            queue.append(item)
        elif step == 1:
            queue.appendleft(item)
        elif step == 2:
            queue.extend([item, 1])
        elif step == 3:
            queue.extendleft((item, 2))
        elif step == 4:
            return queue.pop() + queue.pop()
        elif step == 5:
            return queue.popleft()
        elif step == 6:
            queue.reverse()
        elif step == 7:
            queue[item] = -item
        elif step == 8:
            return queue[item]
        return (item in queue) + 2 * (queue == list(queue)) + 4 * (queue == [item])

    @public
    def use_members(self, ctx: Context, step: int, items: set[int]) -> tuple[set[int], bool, bool]:
        if step < 2:
            self.members.update(items, [step])
        elif step < 4:
            self.members.difference_update(items)
        elif step < 6:
            self.members.remove(step)
        elif step < 8:
            self.members.add(step - 2)
        else:
            self.members.discard(step - 8)
        return self.members.intersection(items), self.members.isdisjoint(items), self.members.issuperset(items)

    @public
    def use_table(self, ctx: Context, step: int, row: str, column: int) -> int:
        if step < 2:
            self.table.get(row).get(column, [7]).append(step)
        elif step == 2:
            self.table[row] = {column: []}
        elif step == 3:
            del self.table[row][column]
        elif step == 4:
            del self.table[row]
        elif step < 7:
            return self.table[row][column].pop()
        elif step == 7:
            self.table[row].update({column: [column]})
        elif step == 8:
            return int(self.table[row] == {column: [7, 0]})
        elif column > 0:
            self.groups[column - 1].add(column)
        else:
            self.groups.append(set())
            return len(self.groups.pop())
        return len(self.table)

    @view
    def peek(self, row: str) -> int:
        return len(self.table.get(row))

    @view
    def entry(self, key: tuple[int, str]) -> Entry:
        return self.entries[key]

    @view
    def echo(
        self, nested: dict[str, list[int | None]], signed: SignedData[str]
    ) -> tuple[dict[str, list[int | None]], bytes]:
        return nested, signed.get_data_bytes(self.syscall.get_contract_id())

    @view
    def repeat(self, count: int) -> str:
        return "x" * (abs(count) % 4 * 21845)

    @view
    def dump(self) -> tuple[str, bytes, CallerId, frozenset[str]]:
        table = {
            f"{row}{column}": list(self.table[row][column])
            for row in "abc"
            for column in range(-3, 9)
            if row in self.table and column in self.table[row]
        }
        sizes = [len(self.entries), len(self.members), len(self.table), [len(group) for group in self.groups]]
        text = json_dumps([int(self.number), self.scalars, self.ids, list(self.queue), table, sizes])
        return text, sha3(text.encode()), self.last_caller, self.tags
