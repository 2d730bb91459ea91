/*
 * A controller that latches two alarms, checked against its specification both ways.
 *
 *     from                 when                        to
 *     INIT                 only `over` is on           OVER
 *     INIT                 only `under` is on          UNDER
 *     INIT                 both are on                 BOTH
 *     OVER                 `under` is on               BOTH
 *     UNDER                `over` is on                BOTH
 *     OVER, UNDER, BOTH    `reset`, and neither is on  INIT
 *
 * The environment sets the inputs, the controller reacts, and a monitor compares that with the table. They take
 * turns through `provided`.
 *
 *     statemill check examples/sensor_controller.pml
 *
 * `safety`, `intended_happen`, `no_others` and `keeps_running` hold. That a row of the table is ever used is a
 * question for CTL; this holds too:
 *
 *     statemill check examples/sensor_controller.pml --ctl 'AG EF took(UNDER, BOTH)'
 *
 * With `-D MISSING` the controller lacks a transition, and `intended_happen` is violated.
 * With `-D EXTRA` it has one too many, and `no_others` is violated.
 */

mtype = { INIT, OVER, UNDER, BOTH };
mtype:party = { ENVIRONMENT, CONTROLLER, MONITOR };

mtype:party turn = ENVIRONMENT;
bool over, under, reset;    /* the inputs */
mtype state = INIT;
mtype before = INIT;        /* the state before the controller's last turn */
bool missed, strayed;       /* the monitor's findings */

#define cleared (reset && !over && !under)

active proctype environment() provided (turn == ENVIRONMENT) {
    do
    :: atomic {
        if :: over = true :: over = false fi;
        if :: under = true :: under = false fi;
        if :: reset = true :: reset = false fi;
        turn = CONTROLLER
    }
    od
}

active proctype controller() provided (turn == CONTROLLER) {
    do
    :: atomic {
        if
        :: cleared -> state = INIT
        :: over && (under || state == UNDER) -> state = BOTH
#ifndef MISSING
        :: under && state == OVER -> state = BOTH
#endif
#ifdef EXTRA
        :: reset && over && !under && state == BOTH -> state = OVER
#endif
        :: state == INIT && over && !under -> state = OVER
        :: state == INIT && under && !over -> state = UNDER
        :: else
        fi;
        turn = MONITOR
    }
    od
}

/* A row of the table is due when its state and condition are met. */
#define row(from, condition, to) (before == from && (condition)) -> due = to

active proctype monitor() provided (turn == MONITOR) {
    mtype due;
    do
    :: atomic {
        if
        :: row(INIT, over && !under, OVER)
        :: row(INIT, under && !over, UNDER)
        :: row(INIT, over && under, BOTH)
        :: row(OVER, under, BOTH)
        :: row(UNDER, over, BOTH)
        :: row(OVER, cleared, INIT)
        :: row(UNDER, cleared, INIT)
        :: row(BOTH, cleared, INIT)
        :: else -> due = before
        fi;
        missed = (due != before && state != due);
        strayed = (state != before && state != due);
        before = state;
        turn = ENVIRONMENT
    }
    od
}

#define took(from, to) (turn == MONITOR && before == from && state == to)

ltl intended_happen { [] !missed }
ltl no_others { [] !strayed }
ltl keeps_running { [] <> (turn == MONITOR) }
