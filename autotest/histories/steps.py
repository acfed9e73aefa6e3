"""What can happen in a history. A step does it to the product and to the model."""

import shutil
from collections.abc import Callable
from dataclasses import replace

from osgeo import ogr

from histories.checks import check_pending, check_store, check_target
from histories.history import History
from histories.model import State
from histories.past import check_past, consume
from histories.product import KILLED


def take_delivery(history: History) -> None:
    """Look at a delivery, mostly a new one, and mostly commit it in one of the ways. Some runs are killed."""
    random, product, store, target = history.random, history.product, history.store, history.target
    if not history.source or random.random() < 0.85:
        history.deliver()
    how = random.choice(["apply"] * 5 + ["commit", "export", "filter", "look"])
    kill = random.random() < 0.25
    changed, state = check_pending(history)
    if how == "look":
        return
    if how == "apply" and target.foreign:
        if store.has_runs:
            target.may_lag = True
            _repair(history)
            return
        how, kill = "repair", False
    status = _commit(history, how, kill)
    writes = how in ("apply", "repair")
    target.used |= how == "apply"
    last = product.last_run()
    if status > 0:  # without features, a batch cannot catch a target up
        assert writes and history.settings.ever_hashes and not target.in_step, product.said
        assert last == store.run, "a failed run committed"
        product.tally["refusals"] += 1
        return
    if status == KILLED:
        target.in_step, target.may_lag = False, True
    if last > store.run:
        assert changed, "a delta without changes made a run"
        history.add_run(last, state, history.effective, history.tracked)
    elif not changed:
        if status == KILLED:  # the scan may or may not have been recorded
            assert _commit(history, "commit", kill=False) == 0, product.said
        store.now = state
    else:
        assert status == KILLED, "a delta with changes made no run"
    if status == 0 and writes:
        target.foreign = False
        check_target(history)


def roll_back(history: History) -> None:
    random, product, store, target = history.random, history.product, history.store, history.target
    if not store.has_runs:
        return
    if not set(store.members[store.run]) <= set(history.tracked):
        assert product.ogrdelta("rollback") == 2, product.said
        add_or_drop_a_layer(history)
    both = target.used and not target.foreign and random.random() < 0.6
    arguments = ["-target", target.name] if both else []
    status = product.ogrdelta("rollback", *arguments, kill=random.random() < 0.25)
    last = product.last_run()
    if status > 0:
        assert both and (history.settings.ever_hashes or not target.in_step), product.said
        assert last == store.run, "a failed rollback committed"
        product.tally["refusals"] += 1
        return
    assert last > store.run or status == KILLED, "a rollback made no run"
    target.in_step = False
    target.may_lag |= status == KILLED
    if last > store.run:
        history.add_run(last, store.before[store.run], store.effective[store.run], store.members[store.run])
    if both and status == 0:
        check_target(history)


def reset(history: History) -> None:
    store, target = history.store, history.target
    if store.has_runs:
        assert history.product.ogrdelta("reset") == 0, history.product.said
        store.now, store.reset_run = State(), store.run
        target.foreign, target.in_step, target.rows = target.used, False, {}


def change_the_hash(history: History) -> None:
    settings = history.settings
    settings.version += 1
    change = history.random.choice(["a", "b", "c", "d", "g", "grid"])
    if change == "grid" and "g" in settings.hashed:
        settings.grid = 3 - settings.grid
    else:
        settings.hashed ^= {"g" if change == "grid" else change}
    history.source = ""
    history.write_policy()


def change_a_setting(history: History) -> None:
    random, settings = history.random, history.settings
    dice = random.random()
    if dice < 0.3:
        settings.history = random.choice([None, 1, 3])
    elif dice < 0.5:
        settings.deletes = random.choice(["soft", "hard"])
    elif dice < 0.65 and not settings.match and settings.mode != "history":
        settings.keep = "hashes" if settings.keep == "features" else "features"
        settings.ever_hashes = True
    settings.choose_mode(random)
    history.write_policy()


def add_or_drop_a_layer(history: History) -> None:
    if history.companions:
        history.companions.tracked = ["m"] if "n" in history.tracked else ["m", "n"]
        history.target.in_step = False
        # The table of a layer that returns may have missed the repair after a reset.
        history.target.foreign |= history.target.used and history.store.reset_run > 0
        history.write_policy()


def back_up_or_restore(history: History) -> None:
    """Copy the store, or put the earlier copy back, which leaves the target ahead of it."""
    product, store = history.product, history.store
    if not store.has_runs or product.journal.exists():
        return
    if history.backup and history.backup.reset_run == store.reset_run:
        shutil.copy(product.folder / "backup", product.store)
        history.store, history.backup = history.backup, None
        history.target.in_step, history.target.may_lag = False, True
        product.note("restored run", history.store.run)
    else:
        shutil.copy(product.store, product.folder / "backup")
        history.backup = replace(store, before=dict(store.before), after=dict(store.after))


def meddle_with_the_target(history: History) -> None:
    """Drop the table, which the next apply must load again, or delete rows, which verify must find."""
    product, target, rows = history.product, history.target, history.store.now.rows
    if not target.in_step or not rows:
        return
    drop = history.settings.ever_hashes or history.random.random() < 0.4
    if drop:
        statement = "DELLAYER:l" if target.name.endswith(".sqlite") else f"DROP TABLE {target.table}"
    else:
        victim = history.random.choice(sorted(key[0] for key, _ in rows))
        statement = f"DELETE FROM {target.table} WHERE {history.settings.key[0]} = '{victim}'"
    product.note(statement)
    ogr.Open(target.name, 1).ExecuteSQL(statement)
    target.in_step = False
    if not drop:
        assert product.ogrdelta("verify", "-target", target.name) == 1, f"verify missed it: {product.said}"
        _repair(history)


# How often each is chosen.
STEPS: dict[Callable[[History], None], int] = {
    take_delivery: 60,
    roll_back: 15,
    reset: 2,
    change_the_hash: 10,
    change_a_setting: 6,
    back_up_or_restore: 6,
    meddle_with_the_target: 6,
}


def play(history: History, steps: int) -> None:
    """Raises AssertionError or RuntimeError where the product and the model part."""
    product = history.product
    for step in [take_delivery, *history.random.choices(list(STEPS), list(STEPS.values()), k=steps)]:
        if history.companions and history.companions.random.random() < 0.15:
            add_or_drop_a_layer(history)
        step(history)
        check_store(history)
        check_past(history)
        if history.extra.random() < 0.3:
            consume(history)
        product.tally[step.__name__] += 1
    check_past(history, every_run=True)
    if product.store.exists():
        assert product.ogrdelta("verify") == 0, product.said


def _commit(history: History, how: str, kill: bool) -> int:
    product, source = history.product, ["-source", history.source, "-accept"]
    (product.folder / "out.gpkg").unlink(missing_ok=True)
    for condition in history.held.hold:
        source += ["-hold", condition]
    options = ["-oo", f"SOURCE={history.source}", "-oo", "ACCEPT=YES"]
    if history.effective:
        source += ["-effective", history.effective.isoformat()]
        options += ["-oo", f"EFFECTIVE={history.effective.isoformat()}"]
    if how == "export":
        options += [word for condition in history.held.hold for word in ("-oo", f"HOLD={condition}")]
        return product.run("ogr2ogr", "out.gpkg", f"DELTA:{product.policy.name}", *options, kill=kill)
    command, *arguments = {
        "apply": ["apply", "-target", history.target.name],
        "repair": ["verify", "-repair", "-target", history.target.name],
        "commit": ["commit"],
        "filter": ["filter", "out.gpkg"],
    }[how]
    return product.ogrdelta(command, *source, *arguments, kill=kill)


def _repair(history: History) -> None:
    """Without features, a repair needs a complete delivery with no pending change."""
    source = ["-source", history.source] if history.source else []
    status = history.product.ogrdelta("verify", "-repair", "-target", history.target.name, *source)
    if status == 3 and history.target.foreign and "no run yet" in history.product.said:
        return  # until a later step commits that layer's first run
    if status == 3 and history.target.foreign and "history of its own" in history.product.said:
        # After a reset, the store may start before the table's history ends. That takes the user's word.
        status = history.product.ogrdelta(
            "verify", "-repair", "-accept", "-target", history.target.name, *source
        )
    assert status == 0 or history.settings.ever_hashes, history.product.said
    if status == 0:
        history.target.foreign = False
        check_target(history)
