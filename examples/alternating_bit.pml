/*
 * The alternating bit protocol, over channels that lose messages.
 *
 *     statemill check examples/alternating_bit.pml
 *
 * `safety` holds: nothing deadlocks, and each value arrives once and in order. `in_step` and `delivery` hold too.
 * Without the condition on losses, delivery is violated, though it always stays possible:
 *
 *     statemill check examples/alternating_bit.pml --ltl '[] <> delivering'    (violated)
 *     statemill check examples/alternating_bit.pml --ctl 'AG EF delivering'    (holds)
 *
 * A receiver that ignores the bit takes a repeated message for a new one, and fails the assertion:
 *
 *     statemill check examples/alternating_bit.pml -D IGNORE_BIT --only safety
 */

#define VALUES 4    /* the payloads are 0, 1, ..., VALUES - 1, over and over */

chan data = [1] of { bit, byte };
chan acks = [1] of { bit };

byte sending;   /* the payload that the sender is trying to get across */
byte expected;  /* the payload that the receiver should see next */
bool lost;      /* the last message was lost */

active proctype sender() {
    bit tag, answer;
    do
    ::  if
        :: data!tag, sending; lost = false
        :: lost = true
        fi;
        if
        :: acks?answer ->
            if
            :: answer == tag -> tag = 1 - tag; sending = (sending + 1) % VALUES
            :: else
            fi
        :: timeout  /* nothing else can move, so a message was lost: send again */
        fi
    od
}

active proctype receiver() {
    bit awaited, tag;
    byte payload;
    do
    :: data?tag, payload ->
        if
#ifdef IGNORE_BIT
        :: true ->
#else
        :: tag != awaited   /* a repeat: only acknowledge it again */
        :: tag == awaited ->
#endif
deliver:    assert(payload == expected);
            expected = (expected + 1) % VALUES;
            awaited = 1 - awaited
        fi;
        if
        :: acks!tag; lost = false
        :: lost = true
        fi
    od
}

#define delivering (receiver@deliver)

/* The receiver is never more than one payload ahead. */
ltl in_step { [] (expected == sending || expected == (sending + 1) % VALUES) }

/* If the channels stop losing messages, payloads keep arriving. */
ltl delivery { (<> [] !lost) -> ([] <> delivering) }
