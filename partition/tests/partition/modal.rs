//! Reads the text of a formula and gives its value in every state, by plain iteration.

use statemill_graph::Action;
use statemill_graph::testing::PlainGraph;
use statemill_partition::Explanation;

type Values = Vec<bool>;

pub fn values(plain: &PlainGraph, labels: &[String], explanation: &Explanation) -> Values {
    let mut reader = Reader { plain, labels, defined: Vec::new(), rest: "" };
    for text in explanation.definitions.iter().chain([&explanation.formula]) {
        reader.rest = text;
        let values = reader.junction();
        assert_eq!(reader.rest, "", "{text}");
        reader.defined.push(values);
    }
    reader.defined.pop().unwrap()
}

fn not(values: Values) -> Values {
    values.into_iter().map(|value| !value).collect()
}

fn and(one: &Values, other: &Values) -> Values {
    one.iter().zip(other).map(|(one, other)| one & other).collect()
}

fn or(one: &Values, other: &Values) -> Values {
    one.iter().zip(other).map(|(one, other)| one | other).collect()
}

fn fixpoint(mut values: Values, step: impl Fn(&Values) -> Values) -> Values {
    while step(&values) != values {
        values = step(&values);
    }
    values
}

struct Reader<'a> {
    plain: &'a PlainGraph,
    labels: &'a [String],
    defined: Vec<Values>,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn up_to(&mut self, token: &str) -> &'a str {
        let before;
        (before, self.rest) = self.rest.split_once(token).unwrap();
        before
    }

    fn before(&self, action: Action, goal: &Values) -> Values {
        let mut values = vec![false; self.plain.states];
        self.plain.edges.iter().for_each(|&(from, label, to)| values[from] |= label == action && goal[to]);
        values
    }

    fn until(&self, guard: &Values, goal: Values) -> Values {
        fixpoint(goal, |reached| or(reached, &and(guard, &self.before(Action::INTERNAL, reached))))
    }

    fn diamond(&self, steps: &str, goal: Values) -> Values {
        match steps {
            "tau" => self.before(Action::INTERNAL, &goal),
            "tau?" => or(&goal, &self.before(Action::INTERNAL, &goal)),
            "tau*" => self.until(&vec![true; self.plain.states], goal),
            _ => self.before(Action(self.labels.iter().position(|label| label == steps).unwrap() as u32), &goal),
        }
    }

    /// The two operators never stand side by side without brackets.
    fn junction(&mut self) -> Values {
        let mut values = self.unary();
        let (operator, join) =
            if self.rest.starts_with(" && ") { (" && ", and as fn(&_, &_) -> _) } else { (" || ", or as _) };
        while self.take(operator) {
            values = join(&values, &self.unary());
        }
        values
    }

    fn closed_by(&mut self, token: &str) -> Values {
        let values = self.junction();
        assert!(self.take(token), "{}", self.rest);
        values
    }

    fn unary(&mut self) -> Values {
        if self.take("true") {
            vec![true; self.plain.states]
        } else if self.take("false") {
            vec![false; self.plain.states]
        } else if self.take("!") {
            not(self.unary())
        } else if self.take("(") {
            self.closed_by(")")
        } else if self.take("<") {
            let (steps, goal) = (self.up_to(">"), self.unary());
            self.diamond(steps, goal)
        } else if self.take("[") {
            let (steps, goal) = (self.up_to("]"), self.unary());
            not(self.diamond(steps, not(goal)))
        } else if self.take("until(") {
            let (guard, goal) = (self.closed_by(", "), self.closed_by(")"));
            self.until(&guard, goal)
        } else if self.take("diverges(") {
            let along = self.closed_by(")");
            fixpoint(along, |alive| and(alive, &self.before(Action::INTERNAL, alive)))
        } else {
            assert!(self.take("F"), "{}", self.rest);
            let number;
            (number, self.rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
            self.defined[number.parse::<usize>().unwrap() - 1].clone()
        }
    }
}
