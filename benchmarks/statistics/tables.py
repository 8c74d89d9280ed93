"""Prints results as Markdown tables."""


def show(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header)):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
