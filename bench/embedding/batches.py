"""Handing an encoder its batches: one after another, or several at once to a server."""

from collections.abc import Generator, Sequence
from contextvars import copy_context
from queue import SimpleQueue
from threading import Thread

from bench.core.contracts import Encoded, Sentence
from bench.embedding.loaded_encoder import LoadedEncoder

Batches = Generator[tuple[list[int], Encoded], None, None]


def batches(encoder: LoadedEncoder, sentences: Sequence[Sentence], rows: list[int]) -> Batches:
    """Some of `rows` with their vectors, as they are ready, until all have come."""
    # A server's first batch goes alone: it holds what may be refused, and the first witness.
    in_turn = rows[: encoder.batch_size] if encoder.remote else rows
    for places, part in encoder.stream([sentences[row] for row in in_turn]):
        yield [rows[place] for place in places.tolist()], part
    if encoder.remote:
        yield from _at_once(encoder, sentences, rows[len(in_turn) :])


def _at_once(encoder: LoadedEncoder, sentences: Sequence[Sentence], rows: list[int]) -> Batches:
    """A request starts only once the caller has taken a reply, so a kill loses just `parallel`.

    An executor would keep Ctrl-C waiting for its threads.
    """
    assert encoder.remote
    replies: SimpleQueue[tuple[list[int], Encoded] | BaseException] = SimpleQueue()

    def send(batch: list[int]) -> None:
        try:
            replies.put((batch, encoder.encode([sentences[row] for row in batch])))
        except BaseException as error:
            replies.put(error)

    sent, in_flight, failure = 0, 0, None
    with encoder.remote.interruptible() as give_up:
        while True:
            while not failure and in_flight < encoder.remote.parallel and sent < len(rows):
                batch = rows[sent : sent + encoder.batch_size]
                Thread(target=copy_context().run, args=(send, batch), daemon=True).start()
                sent, in_flight = sent + len(batch), in_flight + 1
            if not in_flight:
                break
            reply, in_flight = replies.get(), in_flight - 1
            if isinstance(reply, BaseException):
                failure = failure or reply  # the replies on their way are paid for, and are kept
                give_up()
            else:
                yield reply
    if failure:
        raise failure
