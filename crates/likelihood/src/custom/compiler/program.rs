//! Straight-line code for some nodes of a graph, run on a block of rows at a time.

use foldhash::HashMap;
use loglik_blocks::{Kernel, vectorised};
use loglik_distributions::Real;

use super::functions::{Function, MOST_INPUTS, Part, Sweep};
use super::graph::{Graph, Node, Op, Step};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operand {
    Column(usize),
    Register(usize),
}

#[derive(Clone, Debug)]
struct Instruction {
    op: Op,
    inputs: Vec<Operand>,
    /// The inputs in which a function is differentiated.
    seeds: (usize, usize),
    /// The register for each result that is wanted. Only a function has more than one.
    results: [Option<usize>; 4],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    /// What is the same in every row, and so is computed once.
    prelude: Vec<Instruction>,
    /// The registers of the prelude that rows read.
    broadcast: Vec<usize>,
    body: Vec<Instruction>,
    outputs: Vec<Operand>,
    registers: usize,
}

/// A function and its inputs.
type Call<'a> = (Function, &'a [Node]);

/// Assigns registers, reusing each after its last reader so that a block stays in the cache.
struct Assembler<'a> {
    graph: &'a Graph,
    program: Program,
    places: HashMap<Node, Operand>,
    /// The parts of each call of a function that are needed.
    calls: HashMap<Call<'a>, Vec<(Part, Node)>>,
    free: Vec<usize>,
}

impl<'a> Assembler<'a> {
    fn register(&mut self, node: Node) -> usize {
        let reused = if self.graph[node].varies { self.free.pop() } else { None };
        let register = reused.unwrap_or(self.program.registers);
        self.program.registers += usize::from(reused.is_none());
        self.places.insert(node, Operand::Register(register));
        register
    }

    fn emit(&mut self, node: Node, seeds: (usize, usize), results: [Option<usize>; 4]) {
        let entry = &self.graph[node];
        let inputs = entry.inputs.iter().map(|input| self.places[input]).collect();
        let list = if entry.varies { &mut self.program.body } else { &mut self.program.prelude };
        list.push(Instruction { op: entry.op.clone(), inputs, seeds, results });
    }

    fn assemble(&mut self, node: Node) {
        let entry = &self.graph[node];
        match entry.op {
            Op::Column(column) => drop(self.places.insert(node, Operand::Column(column))),
            Op::Apply(function, _) => {
                let parts = self.calls.remove(&(function, &entry.inputs[..]));
                self.sweeps(node, parts.unwrap_or_default());
            }
            _ => {
                let register = self.register(node);
                self.emit(node, (0, 0), [Some(register), None, None, None]);
            }
        }
    }

    /// Covers the `parts` of one call with few sweeps.
    fn sweeps(&mut self, node: Node, mut parts: Vec<(Part, Node)>) {
        while !parts.is_empty() {
            let second = parts.iter().find_map(|(part, _)| match *part {
                Part::Second(k, l) => Some((k, l)),
                _ => None,
            });
            let mut firsts = parts.iter().filter_map(|(part, _)| match *part {
                Part::First(k) => Some(k),
                _ => None,
            });
            let (k, l) = second.unwrap_or((firsts.next().unwrap_or(0), firsts.next().unwrap_or(0)));
            let results = Part::of_sweep(k, l).map(|given| {
                let place = parts.iter().position(|(part, _)| *part == given)?;
                Some(self.register(parts.remove(place).1))
            });
            self.emit(node, (k, l), results);
        }
    }
}

impl Program {
    pub(crate) fn new(graph: &Graph, outputs: &[Node]) -> Program {
        let (places, calls) = (HashMap::default(), HashMap::default());
        let mut assembler =
            Assembler { graph, program: Program::default(), places, calls, free: Vec::new() };
        let nodes = graph.needed(outputs);
        let (mut last_reader, mut read_by_rows) =
            (vec![0; graph.size()], vec![false; graph.size()]);
        for &node in &nodes {
            let entry = &graph[node];
            for &input in &entry.inputs {
                last_reader[input] = node;
                read_by_rows[input] |= entry.varies;
            }
            if let Op::Apply(function, part) = entry.op {
                assembler.calls.entry((function, &entry.inputs)).or_default().push((part, node));
            }
        }
        for &output in outputs {
            (last_reader[output], read_by_rows[output]) = (Node::MAX, true);
        }
        for &node in &nodes {
            assembler.assemble(node);
            for &input in graph[node].inputs.iter().filter(|&&input| graph[input].varies) {
                if let Operand::Register(register) = assembler.places[&input]
                    && last_reader[input] == node
                {
                    last_reader[input] = Node::MAX;
                    assembler.free.push(register);
                }
            }
        }
        let Assembler { program, places, .. } = assembler;
        let shared = nodes.iter().filter(|&&node| read_by_rows[node] && !graph[node].varies);
        let register =
            |node| if let Operand::Register(at) = places[node] { Some(at) } else { None };
        Program {
            broadcast: shared.filter_map(register).collect(),
            outputs: outputs.iter().map(|output| places[output]).collect(),
            ..program
        }
    }

    /// Prepares to run at `theta` on blocks of at most `rows` rows.
    pub(crate) fn at(&self, theta: &[f64], rows: usize) -> Workspace<'_> {
        Workspace { program: self, registers: self.registers(theta, rows) }
    }

    /// The same for a caller that keeps the registers longer than it can borrow the program.
    pub(crate) fn registers(&self, theta: &[f64], rows: usize) -> Registers {
        let values = vec![Vec::new(); self.registers];
        let mut registers = Registers { values, scratch: Default::default() };
        vectorised(Run {
            code: &self.prelude,
            registers: &mut registers,
            rows: 1,
            theta,
            columns: &[],
        });
        for &register in &self.broadcast {
            let value = registers.values[register][0];
            registers.values[register].resize(rows, value);
        }
        registers
    }

    /// Replaces `values`, the only column, by the first output.
    #[inline]
    pub(crate) fn replace(&self, registers: &mut Registers, values: &mut [f64]) {
        if let Operand::Register(output) = self.outputs[0] {
            let rows = values.len();
            vectorised(Run { code: &self.body, registers, rows, theta: &[], columns: &[values] });
            values.copy_from_slice(&registers.values[output][..rows]);
        }
    }
}

/// What a program holds while it runs, at one value of the parameters.
pub(crate) struct Registers {
    values: Vec<Vec<f64>>,
    scratch: [Vec<f64>; 4],
}

/// A program with its registers.
pub(crate) struct Workspace<'a> {
    program: &'a Program,
    registers: Registers,
}

impl Workspace<'_> {
    /// Runs on a block of `rows` rows, and gives each output.
    pub(crate) fn run<'a>(&'a mut self, columns: &[&'a [f64]], rows: usize) -> Vec<&'a [f64]> {
        let Self { program, registers } = self;
        vectorised(Run { code: &program.body, registers, rows, theta: &[], columns });
        let output = |&operand: &Operand| &read(operand, &registers.values, columns)[..rows];
        program.outputs.iter().map(output).collect()
    }
}

#[inline(always)]
fn read<'a>(operand: Operand, registers: &'a [Vec<f64>], columns: &[&'a [f64]]) -> &'a [f64] {
    match operand {
        Operand::Column(column) => columns[column],
        Operand::Register(register) => &registers[register],
    }
}

struct Run<'a> {
    code: &'a [Instruction],
    registers: &'a mut Registers,
    rows: usize,
    theta: &'a [f64],
    columns: &'a [&'a [f64]],
}

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run(self) {
        let (Registers { values: registers, scratch }, rows) = (self.registers, self.rows);
        for Instruction { op, inputs, seeds, results } in self.code {
            let input = |place: usize| read(inputs[place], registers, self.columns);
            scratch[0].resize(rows, 0.0);
            let mut given = 1;
            if let Op::Apply(function, _) = op {
                let value_alone = matches!(results, [_, None, None, None]);
                if !(value_alone && function.values(input(0), &mut scratch[0])) {
                    scratch.iter_mut().for_each(|result| result.resize(rows, 0.0));
                    let inputs: [_; MOST_INPUTS] = std::array::from_fn(|k| input(k % inputs.len()));
                    function.run(Sweep { inputs, seeds: *seeds, outputs: scratch });
                    given = results.len();
                }
            } else {
                arithmetic(op, self.theta, &input, &mut scratch[0]);
            }
            for (register, result) in results[..given].iter().zip(scratch.iter_mut()) {
                if let Some(register) = register {
                    std::mem::swap(&mut registers[*register], result);
                }
            }
        }
    }
}

/// Sets each element of `out` from those of the inputs, in a loop without calls.
macro_rules! each {
    ($out:ident, $($name:ident = $input:expr),+ => $value:expr) => {{
        $(let $name = &$input[..$out.len()];)+
        for row in 0..$out.len() {
            $(let $name = $name[row];)+
            $out[row] = $value;
        }
    }};
}

#[inline(always)]
fn arithmetic<'a>(op: &Op, theta: &[f64], input: &dyn Fn(usize) -> &'a [f64], out: &mut [f64]) {
    match op {
        Op::Constant(value) => out.fill(value.get()),
        Op::Parameter(index) => out.fill(theta[*index]),
        Op::Sum(constant, weights) => {
            let (constant, first) = (constant.get(), weights[0].get());
            each!(out, x = input(0) => constant + first * x);
            for (place, weight) in weights.iter().enumerate().skip(1) {
                for (sum, x) in out.iter_mut().zip(input(place)) {
                    *sum += weight.get() * x;
                }
            }
        }
        Op::Multiply => each!(out, a = input(0), b = input(1) => a * b),
        Op::Chain => each!(out, a = input(0), b = input(1) => absorbing_product(a, b)),
        Op::Divide => each!(out, a = input(0), b = input(1) => a / b),
        Op::Reciprocal => each!(out, x = input(0) => 1.0 / x),
        // IEEE's power hides an undefined input when the base is 1 or the exponent 0.
        Op::Power => each!(out, a = input(0), b = input(1) => unless_undefined(a, b, a.powf(b))),
        Op::Exp => each!(out, x = input(0) => Real::exp(x)),
        Op::Log => each!(out, x = input(0) => Real::ln(x)),
        Op::Select => each!(out, test = input(0), yes = input(1), no = input(2)
            => unless_undefined(test, test, f64::select(test != 0.0, yes, no))),
        Op::Step(Step::Less) => {
            each!(out, a = input(0), b = input(1) => unless_undefined(a, b, f64::from(a < b)));
        }
        Op::Step(Step::Equal) => {
            each!(out, a = input(0), b = input(1) => unless_undefined(a, b, f64::from(a == b)));
        }
        Op::Step(Step::Floor) => each!(out, x = input(0) => x.floor()),
        Op::Step(Step::Shift) => each!(out, a = input(0), b = input(1) => f64::select(a > b, a, b)),
        Op::Predictor | Op::Column(_) | Op::Apply(..) => each!(out, x = input(0) => x),
    }
}

/// A product that is zero if either factor is, even where the other is not finite.
#[inline(always)]
pub(super) fn absorbing_product(a: f64, b: f64) -> f64 {
    f64::select((a == 0.0) | (b == 0.0), 0.0, a * b)
}

#[inline(always)]
fn unless_undefined(a: f64, b: f64, value: f64) -> f64 {
    f64::select(a.is_nan() | b.is_nan(), f64::NAN, value)
}
