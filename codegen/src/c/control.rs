//! Writes a plan's loops, conditions and teams as C.

use super::Writer;
use polyopt_model::{Loop, LoopKind, Node};

impl Writer<'_> {
    /// Inside braces of its own.
    fn body(&mut self, node: &Node) {
        match node {
            Node::Block(nodes) => nodes.iter().for_each(|node| self.node(node)),
            Node::Run(computation, lanes) => drop(self.run(computation, *lanes)),
            other => self.node(other),
        }
    }

    pub(super) fn node(&mut self, node: &Node) {
        match node {
            _ if node.is_nothing() => {}
            Node::Block(nodes) if !nodes.iter().any(|node| matches!(node, Node::Let(..))) => self.body(node),
            Node::Block(_) | Node::Run(..) => self.block("", |writer| writer.body(node)),
            Node::Let(var, index) => {
                let (value, name) = (self.index(index), self.bind(*var));
                self.line(format!("const int64_t {name} __attribute__((unused)) = {value};"));
            }
            Node::Loop(repeated) => self.repeat(repeated, None),
            Node::If(cond, then, otherwise) => {
                self.block(format!("if ({})", self.cond(cond)), |writer| writer.body(then));
                if !otherwise.is_nothing() {
                    self.block("else", |writer| writer.body(otherwise));
                }
            }
            Node::When(when) => self.block("", |writer| {
                let holds = writer.run(&when.test, None);
                writer.block(format!("if ({holds})"), |writer| writer.body(&when.then));
                writer.block("else", |writer| writer.body(&when.otherwise));
            }),
            Node::Break => self.line("break;"),
            Node::Checkpoint | Node::Abandon => self.line("#error C cannot resume the original"),
            Node::Prefetch(address) => self.line(format!("__builtin_prefetch({});", self.pointer(address))),
            Node::Team { body, .. } => self.node(body),
            Node::Tasks(tasks) => {
                let schedule = if tasks.is_ordered { "static, 1" } else { "guided" };
                self.repeat(&tasks.repeated, Some(schedule));
            }
            Node::WorkAlone(_) => {}
            Node::SaveFlags(saved) => self.line(format!("po_save_flags({});", self.pointer(saved))),
            Node::RestoreFlags(saved, raised, otherwise) => {
                self.block(format!("if (po_restore_flags({}))", self.pointer(saved)), |writer| writer.body(raised));
                self.block("else", |writer| writer.body(otherwise));
            }
            Node::Await(counter, value) => {
                self.line(format!("po_await({}, {});", self.pointer(counter), self.index(value)))
            }
            Node::Signal(counter, value) => self.line(format!(
                "__atomic_store_n((int64_t *)({}), {}, __ATOMIC_RELEASE);",
                self.pointer(counter),
                self.index(value)
            )),
            Node::Procedure(_, body) => self.node(body),
            Node::Launch(_) | Node::Download(_) | Node::Single(_) | Node::Barrier => {
                self.line("#error a CPU version launches no kernels")
            }
        }
    }

    /// With a schedule of OpenMP's, threads share the loop.
    fn repeat(&mut self, repeated: &Loop, schedule: Option<&str>) {
        let (first, last, outer) = (self.index(&repeated.first), self.index(&repeated.last), self.vars.clone());
        if let Some(schedule) = schedule {
            self.line(format!("#pragma omp parallel for num_threads(po_threads) schedule({schedule})"));
        } else if let LoopKind::Unrolled(times) = repeated.kind {
            self.line(format!("#pragma GCC unroll {times}"));
        }
        let name = self.bind(repeated.var);
        // gcc ignores the pragma of a loop whose test has a choice in it, and OpenMP allows one variable.
        let head = match repeated.kind {
            LoopKind::Unrolled(_) if last.contains('?') => {
                format!("{first}, po_end_{name} = {last}; {name} <= po_end_{name}")
            }
            _ => format!("{first}; {name} <= {last}"),
        };
        let head = format!("for (int64_t {name} = {head}; {name} += {})", repeated.step);
        self.block(head, |writer| {
            if schedule.is_some() {
                writer.own_buffers(&repeated.body, true);
            }
            writer.body(&repeated.body)
        });
        self.vars = outer;
    }
}
