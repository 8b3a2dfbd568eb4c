"""The channel layer of one process."""

import asyncio

from apps.contexts import live
from apps.workers.layer import CAPACITY, Layer


async def member(layer, *groups):
    channel = await layer.new_channel()
    for group in groups:
        await layer.group_add(group, channel)
    return channel


def test_a_message_reaches_the_members_of_its_group_only():
    async def run():
        layer = Layer()
        channels = [await member(layer, "a", "b") for _ in range(3)]
        await layer.group_discard("a", channels[2])
        await layer.group_send("a", {"type": "first"})
        await layer.group_send("b", {"type": "second"})
        return [(await layer.receive(channel))["type"] for channel in channels]

    assert asyncio.run(run()) == ["first", "first", "second"]


def test_a_reader_that_falls_too_far_behind_is_told_to_catch_up():
    async def run():
        layer = Layer()
        channel = await member(layer, "context.1", live.user_group(1))
        await layer.group_send(live.user_group(1), {"type": "alerted"})
        for _ in range(CAPACITY):
            await layer.group_send("context.1", {"type": "frame"})
        await layer.group_send("context.1", {"type": "later"})
        return [(await layer.receive(channel))["type"] for _ in range(3)]

    *reminders, last = asyncio.run(run())

    assert (sorted(reminders), last) == (["alerted", "changed"], "later")


def test_nothing_is_kept_for_a_task_that_has_failed():
    async def fail(layer):
        await member(layer, "a")
        raise ValueError

    async def run():
        layer = Layer()
        await asyncio.gather(fail(layer), return_exceptions=True)
        await asyncio.sleep(0)
        return layer

    assert vars(asyncio.run(run())) == vars(Layer())
