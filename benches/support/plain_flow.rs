//! Input to legalize: one function with plain branches and reassigned names, in shapes of any size.

const HEAD: &str = "OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main \"main\"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%one = OpConstant %u32 1
%pointer = OpTypePointer Function %u32
%main = OpFunction %void None %signature
%entry = OpLabel
%cell = OpVariable %pointer Function %one
%x = OpLoad %u32 %cell
OpBranch %b0
";

/// Makes a function of about that many blocks.
pub type Shape = fn(usize) -> String;

pub const SHAPES: [(&str, Shape); 9] = [
    ("a row of selections", |count| {
        row(count / 2, |b, next| {
            block(b, &[&format!("{b}_then"), next]) + &block(&format!("{b}_then"), &[next])
        })
    }),
    ("a row of loops", |count| {
        row(count / 2, |b, next| {
            block(b, &[&format!("{b}_body"), next]) + &block(&format!("{b}_body"), &[b, next])
        })
    }),
    ("cycles with two entries", |count| {
        row(count / 3, |b, next| {
            let (left, right) = (&format!("{b}_left"), &format!("{b}_right"));
            block(b, &[left, right]) + &block(left, &[right, next]) + &block(right, &[left])
        })
    }),
    ("switches that fall through", |count| {
        row(count / 1000, |b, next| {
            let case = |n| if n == 1000 { next.into() } else { format!("{b}_{n}") };
            let targets = String::from_iter((1..1000).rev().map(|n| format!(" {n} %{}", case(n))));
            let cases = String::from_iter((1..1000).map(|n| block(&case(n), &[&case(n + 1)])));
            format!("%{b} = OpLabel\nOpSwitch %x %{next}{targets}\n{cases}")
        })
    }),
    ("early returns", |count| {
        row(count / 2, |b, next| {
            block(b, &[&format!("{b}_out"), next]) + &format!("%{b}_out = OpLabel\nOpReturn\n")
        })
    }),
    ("a name for each selection", |count| {
        row(count / 3, |b, next| {
            format!(
                "%{b} = OpLabel\n%v{b} = OpLoad %u32 %cell\n%c = OpULessThan %bool %v{b} %x\n\
                OpBranchConditional %c %{b}_then %{b}_end\n%{b}_then = OpLabel\n%v{b} = OpIAdd %u32 %v{b} %one\n\
                OpBranch %{b}_end\n%{b}_end = OpLabel\nOpStore %cell %v{b}\nOpBranch %{next}\n"
            )
        })
    }),
    ("loops nested 250 deep, with breaks out of all", |count| {
        row(count / 500, |b, next| nest(b, next, 250, true))
    }),
    ("loops nested past the limit", |count| row(1, |b, next| nest(b, next, count / 2, true))),
    ("selections nested past the limit", |count| row(1, |b, next| nest(b, next, count / 2, false))),
];

/// `part` gets the labels of its own first block and of the next part's.
fn row(count: usize, part: impl Fn(&str, &str) -> String) -> String {
    let parts = String::from_iter((0..count).map(|n| part(&format!("b{n}"), &format!("b{}", n + 1))));
    format!("{HEAD}{parts}%b{count} = OpLabel\nOpStore %cell %x\nOpReturn\nOpFunctionEnd\n")
}

fn nest(first: &str, next: &str, depth: usize, are_loops: bool) -> String {
    let head = |level| if level == 0 { first.into() } else { format!("{first}_head{level}") };
    let tail = |level| if level == 0 { next.into() } else { format!("{first}_tail{level}") };
    let level = |n| match are_loops {
        true => block(&head(n), &[&head(n + 1)]) + &block(&tail(n + 1), &[&head(n), &tail(n)]),
        false => block(&head(n), &[&head(n + 1), &tail(n + 1)]) + &block(&tail(n + 1), &[&tail(n)]),
    };
    let (innermost, end) = (head(depth), tail(depth));
    let targets: &[&str] = if are_loops { &[&end, next] } else { &[&end] };
    String::from_iter((0..depth).map(level)) + &block(&innermost, targets)
}

/// It changes both the name and the variable.
fn block(label: &str, targets: &[&str]) -> String {
    let branch = match targets {
        [yes, no] => format!("%c = OpULessThan %bool %x %t\nOpBranchConditional %c %{yes} %{no}"),
        _ => format!("OpBranch %{}", targets[0]),
    };
    format!(
        "%{label} = OpLabel\n%t = OpLoad %u32 %cell\nOpStore %cell %x\n%x = OpIAdd %u32 %x %t\n{branch}\n"
    )
}
