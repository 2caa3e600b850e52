"""A shop on FastAPI and SQLite, which knows nothing of ess. `uvicorn app:app` serves it.

It is an example: it believes a token of the form `ROLES:LOGIN`, and `/test/reset` is open.
"""

import json
import sqlite3
from decimal import ROUND_HALF_UP, Decimal
from typing import Annotated, Literal

from fastapi import Depends, FastAPI, HTTPException, Query
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, Field

SCHEMA = """
DROP TABLE IF EXISTS items; DROP TABLE IF EXISTS orders; DROP TABLE IF EXISTS reviews;
CREATE TABLE items (code TEXT PRIMARY KEY, name TEXT, aisle TEXT, price TEXT, stock INTEGER, status TEXT);
CREATE TABLE orders (
    number INTEGER PRIMARY KEY AUTOINCREMENT, buyer TEXT, item TEXT, quantity INTEGER, unit_price TEXT,
    street TEXT, town TEXT, note TEXT, status TEXT
);
CREATE TABLE reviews (id INTEGER PRIMARY KEY AUTOINCREMENT, item TEXT, author TEXT, stars INTEGER, tags TEXT);
"""
TAX, CENT, MOST_OF_ONE_ITEM = Decimal("1.19"), Decimal("0.01"), 12
LARGEST_DELIVERY = 10_000

db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
db.row_factory = lambda cursor, row: {
    name: value for (name, *_), value in zip(cursor.description, row, strict=True)
}
db.executescript(SCHEMA)
app = FastAPI(
    title="shop", responses={status: {"description": "Refused"} for status in (400, 401, 403, 404, 409)}
)

Aisle = Literal["garden", "kitchen", "toys"]
Status = Literal["placed", "paid", "sent", "cancelled"]
Code = Annotated[str, Field(min_length=1, max_length=24)]
Price = Annotated[Decimal, Field(gt=0)]
Count = Annotated[int, Field(strict=True)]
Position = Annotated[int, Query(ge=1)]


class NewItem(BaseModel):
    code: Code
    name: str
    aisle: Aisle
    price: Price


class NewPrice(BaseModel):
    price: Price


class Delivery(BaseModel):
    quantity: Count


class Stocked(BaseModel):
    code: str
    price: Decimal
    stock: int
    status: Literal["on_sale", "retired"]


class ItemPage(BaseModel):
    items: list[NewItem]
    total: int


class Address(BaseModel):
    street: str
    town: str


class NewOrder(BaseModel):
    item: Code
    quantity: Count
    address: Address
    note: str | None = None


class Order(NewOrder):
    number: int
    buyer: str
    unit_price: Decimal
    with_tax: Decimal
    status: Status


class OrderPage(BaseModel):
    items: list[Order]
    total: int


class NewReview(BaseModel):
    stars: Annotated[Count, Field(ge=1, le=5)]
    tags: list[str]


class Review(NewReview):
    id: int
    item: str
    author: str


class Rating(BaseModel):
    item: str
    reviews: int
    average: Decimal


def refusal(status, code, **details):
    return HTTPException(status, {"code": code, **details})


def allowing(*roles):
    async def login(
        token: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ):
        held, _, name = token.credentials.partition(":") if token else ("", "", "")
        if not name:
            raise refusal(401, "who_are_you")
        if set(roles).isdisjoint(held.split("+")):
            raise refusal(403, "not_allowed")
        return name

    return Annotated[str, Depends(login)]


Customer, Manager, Packer = allowing("customer"), allowing("manager"), allowing("packer")
Staff = allowing("manager", "packer")


def find_item(code):
    if item := db.execute("SELECT * FROM items WHERE code = ?", [code]).fetchone():
        return item
    raise refusal(404, "no_such_item")


def item_on_sale(code):
    item = find_item(code)
    if item["status"] == "retired":
        raise refusal(409, "item_retired")
    return item


def find_order(number, buyer=None):
    order = db.execute("SELECT * FROM orders WHERE number = ?", [str(number)]).fetchone()
    if order is None:
        raise refusal(404, "no_such_order")
    if buyer is not None and order["buyer"] != buyer:
        raise refusal(403, "not_yours")
    return order


def advance(order, allowed, status):
    if order["status"] not in allowed:
        raise refusal(409, "wrong_moment")
    db.execute("UPDATE orders SET status = ? WHERE number = ?", [status, order["number"]])


def presented(order):
    with_tax = (Decimal(order["unit_price"]) * order["quantity"] * TAX).quantize(CENT, ROUND_HALF_UP)
    return {**order, "with_tax": with_tax, "address": {"street": order["street"], "town": order["town"]}}


def paged(rows, page, size):
    start = (page - 1) * size
    return {"items": rows[start : start + size], "total": len(rows)}


@app.post("/items", status_code=201)
async def add_item(item: NewItem, _: Manager) -> NewItem:
    try:
        values = [item.code, item.name, item.aisle, str(item.price)]
        db.execute("INSERT INTO items VALUES (?, ?, ?, ?, 0, 'on_sale')", values)
    except sqlite3.IntegrityError:
        raise refusal(409, "code_taken") from None
    return item


@app.put("/items/{code}/price", status_code=204)
async def reprice(code: Code, new: NewPrice, _: Manager):
    item_on_sale(code)
    db.execute("UPDATE items SET price = ? WHERE code = ?", [str(new.price), code])


@app.post("/items/{code}/deliveries", status_code=204)
async def receive(code: Code, delivery: Delivery, _: Staff):
    if delivery.quantity < 1 or delivery.quantity > LARGEST_DELIVERY:
        raise refusal(400, "bad_quantity")
    find_item(code)
    db.execute("UPDATE items SET stock = stock + ? WHERE code = ?", [delivery.quantity, code])


@app.post("/items/{code}/retirement", status_code=204)
async def retire(code: Code, _: Manager):
    item = item_on_sale(code)
    db.execute("UPDATE items SET status = 'retired' WHERE code = ?", [item["code"]])


@app.get("/items")
async def catalogue(
    aisle: Aisle | None = None, up_to: Decimal | None = None, page: Position = 1, size: Position = 20
) -> ItemPage:
    query = "SELECT * FROM items WHERE status = 'on_sale' AND aisle = coalesce(?, aisle)"
    items = [each for each in db.execute(query, [aisle]) if up_to is None or Decimal(each["price"]) <= up_to]
    items.sort(key=lambda item: (Decimal(item["price"]), item["code"]))
    return paged(items, page, size)


@app.get("/inventory")
async def inventory(_: Manager) -> list[Stocked]:
    return db.execute("SELECT * FROM items ORDER BY code").fetchall()


@app.post("/orders", status_code=201)
async def buy(order: NewOrder, buyer: Customer) -> Order:
    if not 1 <= order.quantity <= MOST_OF_ONE_ITEM:
        raise refusal(400, "bad_quantity")
    item = item_on_sale(order.item)
    if item["stock"] < order.quantity:
        raise refusal(409, "sold_out", left=item["stock"])
    db.execute("UPDATE items SET stock = stock - ? WHERE code = ?", [order.quantity, order.item])
    where_to = [order.address.street, order.address.town]
    values = [buyer, order.item, order.quantity, item["price"], *where_to, order.note]
    number = db.execute("INSERT INTO orders VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 'placed')", values).lastrowid
    return presented(find_order(number))


@app.put("/orders/{number}/address", status_code=204)
async def redirect(number: int, address: Address, buyer: Customer):
    if find_order(number, buyer)["status"] in ("sent", "cancelled"):
        raise refusal(409, "wrong_moment")
    db.execute(
        "UPDATE orders SET street = ?, town = ? WHERE number = ?", [address.street, address.town, number]
    )


@app.post("/orders/{number}/payment", status_code=204)
async def pay(number: int, buyer: Customer):
    advance(find_order(number, buyer), ["placed"], "paid")


@app.post("/orders/{number}/dispatch", status_code=204)
async def send(number: int, _: Packer):
    advance(find_order(number), ["paid"], "sent")


@app.post("/orders/{number}/cancellation", status_code=204)
async def cancel(number: int, buyer: Customer):
    order = find_order(number, buyer)
    advance(order, ["placed", "paid"], "cancelled")
    db.execute("UPDATE items SET stock = stock + ? WHERE code = ?", [order["quantity"], order["item"]])


@app.get("/orders")
async def orders(
    _: Staff, status: Status | None = None, page: Position = 1, size: Position = 20
) -> OrderPage:
    query = "SELECT * FROM orders WHERE status = coalesce(?, status) ORDER BY number DESC"
    return paged([presented(each) for each in db.execute(query, [status])], page, size)


@app.get("/my/orders")
async def my_orders(buyer: Customer) -> list[Order]:
    return [presented(each) for each in db.execute("SELECT * FROM orders WHERE buyer = ?", [buyer])]


@app.post("/items/{code}/reviews", status_code=201)
async def write_review(code: Code, review: NewReview, author: Customer) -> Review:
    find_item(code)
    values = [code, author, review.stars, json.dumps(review.tags)]
    written = db.execute("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?)", values)
    return {"id": written.lastrowid, "item": code, "author": author, **dict(review)}


@app.delete("/reviews/{id}", status_code=204)
async def remove_review(id: int, author: Customer):
    review = db.execute("SELECT * FROM reviews WHERE id = ?", [str(id)]).fetchone()
    if review is None:
        raise refusal(404, "no_such_review")
    if review["author"] != author:
        raise refusal(403, "not_yours")
    db.execute("DELETE FROM reviews WHERE id = ?", [id])


@app.get("/reviews")
async def reviews(item: Code) -> list[Review]:
    rows = db.execute("SELECT * FROM reviews WHERE item = ? ORDER BY stars DESC", [item])
    return [{**each, "tags": json.loads(each["tags"])} for each in rows]


@app.get("/ratings")
async def ratings() -> list[Rating]:
    rows = db.execute("SELECT item, count(*) AS reviews, sum(stars) AS stars FROM reviews GROUP BY item")
    return [{**each, "average": round(Decimal(each["stars"]) / each["reviews"], 6)} for each in rows]


@app.post("/test/reset", status_code=204, include_in_schema=False)
async def reset():
    db.executescript(SCHEMA)
