"""Turns a good command into one that a careless client might send."""

from differential.draw import Keep, Key

# No small positive number: as a time to live, it would run out at different moments on each side.
BAD_ARGUMENTS = (
    *("", "x", "NX", " 1", "1 ", "+1", "01", "-0", "1.5", "1e400", "nan", "inf", "(", b"\xff"),
    *(0, -1, 2**63 - 1, 2**63, -(2**63)),
)


def mangled(draw, name, arguments):
    """Returns the whole command, with one thing changed."""
    arguments = list(arguments)
    free = [i for i, argument in enumerate(arguments) if not isinstance(argument, Key | Keep)]
    resizable = not any(isinstance(argument, Keep) for argument in arguments)
    change = draw.one("replace", "replace", "replace", "drop", "cut", "append", "case")
    if change == "replace" and free:
        arguments[draw.choice(free)] = draw.choice(BAD_ARGUMENTS)
    elif change == "drop" and resizable and arguments:
        del arguments[draw.randrange(len(arguments))]
    elif change == "cut" and resizable and arguments:
        del arguments[draw.randrange(len(arguments)) :]
    elif change == "append" and resizable:
        arguments.append(draw.choice(BAD_ARGUMENTS))
    else:
        name = name.title()
        for i in free:
            if isinstance(arguments[i], str) and arguments[i].isupper():
                arguments[i] = arguments[i].lower()
    return [*name.split(), *arguments]
