//! A coloured graph whose automorphisms are the candidates for symmetries.
//!
//! It is only a sketch of the model: it forgets the order of statements and of conditions, and takes an ordering of
//! pids for a test of equality. So the proof is what finds such things, and can name their line.

use std::hash::{BuildHasher, Hash};
use std::mem::discriminant;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use statemill_model::{Cell, Expr, NodeId, NodeKind, Role, Statement};

use super::Subject;
use super::permutation::Point;
use super::sorts::Sort;
use super::terms::{Junction, fixed_cell, is_equality, is_ordering, reachable, window};

pub type Vertex = u32;

/// The first vertices are the cells, in order.
pub struct Sketch {
    pub colours: Vec<u64>,
    pub points: Vec<(Vertex, Point)>,
    starts: Vec<u32>,
    /// Each edge from both ends, with a label that also tells its direction.
    arcs: Vec<(Vertex, u32)>,
}

impl Sketch {
    pub fn of(subject: Subject) -> Self {
        let mut drawing = Drawing {
            subject,
            colours: Vec::new(),
            points: Vec::new(),
            edges: Vec::new(),
            values: FxHashMap::default(),
            windows: FxHashMap::default(),
        };
        drawing.cells();
        drawing.nodes();
        let Drawing { colours, points, edges, .. } = drawing;
        let arcs = || edges.iter().flat_map(|&(from, label, to)| [(from, to, 2 * label), (to, from, 2 * label + 1)]);
        let mut starts = vec![0; colours.len() + 1];
        arcs().for_each(|(from, ..)| starts[from as usize] += 1);
        (1..starts.len()).for_each(|vertex| starts[vertex] += starts[vertex - 1]);
        let mut placed = vec![(0, 0); 2 * edges.len()];
        for (from, to, label) in arcs() {
            starts[from as usize] -= 1;
            placed[starts[from as usize] as usize] = (to, label);
        }
        Self { colours, points, starts, arcs: placed }
    }

    pub fn arcs(&self, vertex: Vertex) -> &[(Vertex, u32)] {
        &self.arcs[self.starts[vertex as usize] as usize..self.starts[vertex as usize + 1] as usize]
    }

    pub fn size(&self) -> usize {
        self.colours.len() + self.arcs.len()
    }
}

/// A hash whose sums rarely collide. A collision costs a candidate at worst.
pub fn scatter(value: impl Hash) -> u64 {
    let hash = FxBuildHasher.hash_one((1u8, value));
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    hash ^ (hash >> 29)
}

struct Drawing<'a> {
    subject: Subject<'a>,
    colours: Vec<u64>,
    points: Vec<(Vertex, Point)>,
    edges: Vec<(Vertex, u32, Vertex)>,
    values: FxHashMap<(Sort, i64), Vertex>,
    windows: FxHashMap<(Range<usize>, Option<Sort>), Vertex>,
}

/// A vertex, and the label of the edge to what is attached.
type Socket = (Vertex, u32);

impl Drawing<'_> {
    fn vertex(&mut self, colour: impl Hash) -> Vertex {
        self.colours.push(scatter(colour));
        self.colours.len() as Vertex - 1
    }

    fn point(&mut self, point: Point, colour: impl Hash) -> Vertex {
        let vertex = self.vertex((discriminant(&point), colour));
        self.points.push((vertex, point));
        vertex
    }

    fn link(&mut self, (from, label): Socket, to: Vertex) {
        self.edges.push((from, label, to));
    }

    fn attach(&mut self, socket: Socket, colour: impl Hash) -> Vertex {
        let vertex = self.vertex(colour);
        self.link(socket, vertex);
        vertex
    }

    fn cells(&mut self) {
        let Subject { model, sorts, .. } = self.subject;
        let cells = 0..model.state_cells() + model.transient_cells();
        for cell in cells.clone() {
            let variable = model.variable(sorts.owner(cell));
            let kind = (variable.min, variable.max, variable.role == Role::Transient, sorts.of_cell(cell));
            self.point(Point::Cell(cell), kind);
        }
        for (label, state) in (0..).zip(&model.initial_states) {
            for cell in cells.clone() {
                self.constant((cell as Vertex, label), state.get(cell).copied().unwrap_or(0), sorts.of_cell(cell));
            }
        }
    }

    fn nodes(&mut self) {
        let Subject { model, marks, conditions, .. } = self.subject;
        let (nodes, mut vertices) = (reachable(model), vec![0; model.nodes.len()]);
        for &(id, _) in &nodes {
            let colour = (discriminant(&model.node(id).kind), marks.get(id.index()), id == model.root);
            vertices[id.index()] = self.point(Point::Node(id), colour);
        }
        let vertex = |node: &NodeId| vertices[node.index()];
        for (id, _) in &nodes {
            let node = vertex(id);
            match &model.node(*id).kind {
                NodeKind::Done | NodeKind::Fail(_) => {}
                NodeKind::Outgrown(demand) => self.constant((node, 0), demand.0 as i64, None),
                NodeKind::Each(children) => children.iter().for_each(|child| self.link((node, 0), vertex(child))),
                NodeKind::First(children) => (0..).zip(children).for_each(|(at, it)| self.link((node, at), vertex(it))),
                NodeKind::Switch { on, cases } => {
                    let sort = self.index((node, 0), on);
                    for (value, case) in cases.iter().enumerate() {
                        let socket = self.case(node, value, sort);
                        self.link(socket, vertex(case));
                    }
                }
                NodeKind::Rule { guard, effect, next } => {
                    self.truth((node, 0), guard);
                    effect.iter().for_each(|statement| self.statement((node, 1), statement));
                    self.link((node, 2), vertex(next));
                }
            }
        }
        let observer = self.vertex("observer");
        self.truth((observer, 0), &model.valid_end);
        (1..).zip(conditions).for_each(|(label, condition)| self.value((observer, label), condition, None));
    }

    fn statement(&mut self, socket: Socket, statement: &Statement) {
        if matches!(statement, Statement::Announce(..)) {
            return;
        }
        let Subject { model, sorts, .. } = self.subject;
        let vertex = self.attach(socket, ("statement", discriminant(statement)));
        match statement {
            Statement::Announce(..) => {}
            Statement::Assert(condition) => self.truth((vertex, 0), condition),
            Statement::Assign(cell, value) => {
                self.place((vertex, 0), cell);
                self.value((vertex, 1), value, sorts.of_variable(cell.variable));
            }
            Statement::Fill(variable, value) => {
                model.cells(*variable).for_each(|cell| self.link((vertex, 0), cell as Vertex));
                self.value((vertex, 1), value, sorts.of_variable(*variable));
            }
            Statement::Remove(cell) => self.shift(vertex, cell, &Expr::Const(0)),
            Statement::Insert(cell, value) => self.shift(vertex, cell, value),
        }
    }

    fn shift(&mut self, vertex: Vertex, cell: &Cell, entering: &Expr) {
        self.window((vertex, 0), self.subject.model.cells(cell.variable), None);
        self.value((vertex, 1), &cell.index, None);
        self.value((vertex, 2), entering, self.subject.sorts.of_variable(cell.variable));
    }

    fn constant(&mut self, socket: Socket, value: i64, sort: Option<Sort>) {
        let Some(sort) = sort else {
            let colour = &mut self.colours[socket.0 as usize];
            return *colour = colour.wrapping_add(scatter((socket.1, value)));
        };
        let known = self.values.get(&(sort, value)).copied();
        let vertex = known.unwrap_or_else(|| self.point(Point::Value(sort, value), sort));
        self.values.insert((sort, value), vertex);
        self.link(socket, vertex);
    }

    /// Where to attach what this value picks.
    fn case(&mut self, vertex: Vertex, value: usize, sort: Option<Sort>) -> Socket {
        if sort.is_none() {
            return (vertex, 1 + value as u32);
        }
        let case = self.attach((vertex, 1), "case");
        self.constant((case, 0), value as i64, sort);
        (case, 1)
    }

    fn index(&mut self, socket: Socket, index: &Expr) -> Option<Sort> {
        let sort = self.subject.sorts.of_expr(index);
        self.value(socket, index, sort);
        sort
    }

    fn window(&mut self, socket: Socket, cells: Range<usize>, sort: Option<Sort>) {
        if let Some(&known) = self.windows.get(&(cells.clone(), sort)) {
            return self.link(socket, known);
        }
        let vertex = self.attach(socket, "window");
        self.windows.insert((cells.clone(), sort), vertex);
        for (value, cell) in cells.enumerate() {
            let socket = self.case(vertex, value, sort);
            self.link(socket, cell as Vertex);
        }
    }

    fn place(&mut self, socket: Socket, cell: &Cell) {
        if let Some(fixed) = fixed_cell(self.subject.model, cell) {
            return self.link(socket, fixed as Vertex);
        }
        let (vertex, (cells, index)) = (self.attach(socket, "element"), window(self.subject.model, cell));
        let sort = self.index((vertex, 0), index);
        self.window((vertex, 1), cells, sort);
    }

    fn truth(&mut self, socket: Socket, expr: &Expr) {
        if let Some(sort) = self.index(socket, expr) {
            self.constant(socket, 0, Some(sort));
        }
    }

    fn value(&mut self, socket: Socket, expr: &Expr, sort: Option<Sort>) {
        if let Some(junction) = Junction::of(expr) {
            let vertex = self.attach(socket, ("junction", junction));
            return junction.operands(expr).into_iter().for_each(|operand| match junction {
                Junction::Arithmetic(_) => self.value((vertex, 0), operand, None),
                Junction::All | Junction::Any => self.truth((vertex, 0), operand),
            });
        }
        match expr {
            Expr::Const(constant) => self.constant(socket, *constant, sort),
            Expr::Load(cell) => self.place(socket, cell),
            Expr::Not(operand) => {
                let vertex = self.attach(socket, "not");
                self.truth((vertex, 0), operand);
            }
            Expr::Binary(op, pair) => {
                let (vertex, sorts) = (self.attach(socket, ("binary", op)), self.subject.sorts);
                let sort = sorts.of_expr(&pair[0]).or(sorts.of_expr(&pair[1]));
                let sort = sort.filter(|_| is_equality(*op) || is_ordering(*op));
                self.value((vertex, 0), &pair[0], sort);
                self.value((vertex, u32::from(!is_equality(*op))), &pair[1], sort);
            }
            Expr::If(parts) => {
                let vertex = self.attach(socket, "if");
                self.truth((vertex, 0), &parts[0]);
                (1..).zip(&parts[1..]).for_each(|(label, part)| self.value((vertex, label), part, sort));
            }
            Expr::Select { on, cases } => {
                let vertex = self.attach(socket, "select");
                let picking = self.index((vertex, 0), on);
                for (value, case) in cases.iter().enumerate() {
                    let socket = self.case(vertex, value, picking);
                    self.value(socket, case, sort);
                }
            }
            Expr::Wrap { value, bits, signed } => {
                let vertex = self.attach(socket, ("wrap", bits, signed));
                self.value((vertex, 0), value, None);
            }
            Expr::Bounded { index, length } => {
                let vertex = self.attach(socket, ("bounded", length));
                self.value((vertex, 0), index, sort);
            }
            Expr::Fail(_) | Expr::All(_) | Expr::Any(_) | Expr::Sum(_) => _ = self.attach(socket, "fail"),
        }
    }
}
