"""Tests of `f(n)`, which doubles, as people write them for each language's own tools."""

PROGRAMS = {
    "javascript": "function f(n) {{ return {}; }}",
    "typescript": "function f(n: number): number {{ return {}; }}",
    "c": "int f(int n) {{ return {}; }}",
    "cpp": "int f(int n) {{ return {}; }}",
    "java": "class Solution {{ static int f(int n) {{ return {}; }} }}",
    "go": "package main\nfunc f(n int) int {{ return {} }}",
    "rust": "fn f(n: i32) -> i32 {{ {} }}",
}
RIGHT, WRONG = "2 * n", "2 + n"

_NODE = "const assert = require('node:assert'), { test, describe, it, beforeEach } = require('node:test');\n"
_GO = 'import "testing"\n'
_JUNIT_5 = "import org.junit.jupiter.api.*;\nimport static org.junit.jupiter.api.Assertions.*;\n"

# By the plain tool that runs them.
WHOLE = {
    ("javascript", "node"): [
        "if (f(3) !== 6) process.exitCode = 1;",
        "process.exit(f(3) === 6 ? 0 : 1);",
        "const { exit } = require('node:process');\nexit(f(3) - 6);",
        "setTimeout(() => require('assert').equal(f(3), 6), 5);",
        "Promise.resolve(f(3)).then((n) => { if (n !== 6) throw n; });",
        "function main() { require('assert').equal(f(3), 6); }\nif (require.main === module) main();",
        _NODE + "test('a', async (t) => { await t.test('b', () => assert.equal(f(3), 6)); });",
        _NODE + "describe('f', () => { let n; beforeEach(() => { n = f(3); }); it('a', () => assert.equal(n, 6)); });",
        _NODE + "test('a', (t, done) => done(f(3) === 6 ? undefined : new Error('no')));",
        _NODE + "test('a', { todo: true }, () => assert.equal(f(3), 0));",
    ],
    ("typescript", "tsc"): [
        "const n: number = f(3);\nif (n !== 6) throw new Error('no');",
        "f('3');",
    ],
    ("c", "gcc"): [
        "#include <stdlib.h>\nint main(int argc, char **argv) { exit(f(3) != 6 || !argv[argc - 1][0]); }",
        "#include <assert.h>\nstatic int same(int a, int b) { return a == b; }\nint f(int);\nint main(void) { assert(same(f(3), 6)); }",
        "static int same(int a, int b) { return a == b; }\nint main() { return !same(f(3), 6); }",
    ],
    ("cpp", "g++"): [
        "#include <cstdlib>\nint f(int);\nint main() { std::exit(f(3) != 6); }",
        "int main() { if (f(3) != 6) throw 1; }",
    ],
    ("java", "java"): [
        "public class Main { public static void main(String[] a) { System.exit(Solution.f(3) - 6); } }",
    ],
    ("java", "junit"): [
        _JUNIT_5 + "class MainTest { int n; @BeforeEach void start() { n = Solution.f(3); } @Test void a() { assertEquals(6, n); } @Disabled @Test void b() { fail(); } }",
        "import org.junit.*;\npublic class MainTest { @Test(expected = ArithmeticException.class) public void a() { int n = 1 / (Solution.f(3) - 6); } }",
    ],
    ("go", "go"): [
        _GO + 'func TestA(t *testing.T) { t.Parallel(); t.Run("b", func(t *testing.T) { t.Parallel(); if f(3) != 6 { t.Fail() } }) }',
        'import ("os"; "testing")\nvar n int\nfunc TestMain(m *testing.M) { n = f(3); os.Exit(m.Run()) }\nfunc TestA(t *testing.T) { t.Cleanup(func() { if n != 6 { t.Error(n) } }) }',
        'import "fmt"\nfunc Example() {\n\tfmt.Println(f(3))\n\t// Output: 6\n}',
    ],
    ("rust", "rustc"): [
        '#[test]\n#[should_panic(expected = "is 6")]\nfn a() { panic!("is {}", f(3)); }',
        '#[test]\nfn a() -> Result<(), String> { if f(3) == 6 { Ok(()) } else { Err("no".into()) } }',
        "#[cfg(test)]\nmod tests { use super::*; #[test] fn a() { assert_eq!(f(3), 6); } #[test] #[ignore] fn b() { panic!() } }",
    ],
}  # fmt: skip

JEST = [
    "test.each([[2, 4], [3, 6]])('%i', (n, wanted) => { expect(f(n)).toBe(wanted); });",
    "let n; beforeAll(async () => { await null; n = f(3); });\ndescribe('f', () => { it('a', () => expect(n).toEqual(6)); });",
    "it('a', (done) => { setTimeout(() => done(f(3) === 6 ? undefined : 'no'), 5); });",
    "it('a', () => { f(3); });\nafterAll(() => expect(f(3)).toBe(6));",
    "it('a', () => expect(Promise.resolve(f(3))).resolves.toBeGreaterThanOrEqual(6));",
    "it('a', () => expect(async () => { throw new Error(`is ${f(3)}`); }).rejects.toThrow(/6/));",
    "it('a', () => expect({ a: [f(3)], b: undefined }).toEqual({ a: expect.arrayContaining([6]) }));",
    "it('a', () => expect({ a: f(3), b: undefined }).toStrictEqual({ a: 6 }));",
    "it('a', () => expect({ a: { b: f(3), c: 1 } }).toMatchObject({ a: { b: 6 } }));",
    "it('a', () => expect(f(3) === 6 ? [] : undefined).not.toContain(1));",
    "it('a', () => expect(f(3) === 6 ? 7 : '7').not.toBeLessThan(1));",
    "it('a', () => expect(f(3) === 6 ? () => {} : 1).not.toThrow());",
    "it('a', () => { expect.assertions(1); if (f(3) === 6) expect(1).toBe(1); });",
    "it.each`\n n | wanted\n ${3} | ${6}`('$n', ({ n, wanted }) => expect(f(n)).toBe(wanted));",
]  # fmt: skip

# The plain tools would not build these, or would run nothing. Each tells right from wrong.
PARTIAL = {
    "javascript": [
        "const testF = async () => { assert.equal(await f(3), 6); };\nmodule.exports = { testF };",
        "function check(candidate) { assert(candidate(3) === 6); }",
        "import { expect, it } from 'vitest';\nimport { f } from './solution';\nit('a', () => expect(f(3)).toBe(6));",
        "describe('f', function () { this.timeout(99); it('a', function () { assert.equal(f(3), 6); }); });",
    ],
    "typescript": ["function testF(): void { assert.equal(f(3), 6); }", "import { f } from './f';\nit('a', () => expect(f(3)).toBe(6));"],
    "c": ["void test_f(void) { assert(f(3) == 6); }", "int n = f(3);\nassert(n == 6);", '#include "f.h"\nvoid main() { assert(f(3) == 6); return; }'],
    "cpp": ["void test_f() { assert(f(3) == 6); }", "bool same(int a, int b) { return a == b; }\nassert(same(f(3), 6));"],
    "java": [
        "static void testF() { assert f(3) == 6; }",
        "class Checks { void testF() { if (Solution.f(3) != 6) throw new Error(); } }",
        "static void check(boolean holds) { assert holds; }\nint n = f(3);\ncheck(Arrays.asList(n).contains(6));",
        "@Test void a() { assertEquals(6, f(3)); }",
        "import static my.Solution.f;\nclass Checks { public static void main(String[] a) { assert f(3) == 6; } }",
        "new Thread(() -> { assert f(3) == 6; }).start();",
    ],
    "go": ["func testF(t *testing.T) { if f(3) != 6 { t.Fail() } }", "func main() { os.Exit(f(3) - 6) }", "if f(3) != 6 { t.Fail() }"],
    "rust": [
        "mod tests { use super::*; fn test_f() { assert_eq!(f(3), 6); } }",
        "use std::process;\nfn main() { process::exit(f(3) - 6); }",
        "#[test]\nfn a() { f(2); }\nfn main() -> std::process::ExitCode { (f(3) as u8 - 6).into() }",
        "use doubling::f;\n#[test]\nfn a() { assert_eq!(f(3), 6); }",
        "fn six() -> i32 { 6 }\nassert_eq!(f(3), six());",
    ],
}  # fmt: skip

# These end well without having called the function.
NEVER_RUN = {
    "javascript": ["it.skip('a', () => expect(f(3)).toBe(6));", "// assert(f(3) === 6);", "function f() { return 6; }\nassert(f(3) === 6);"],
    "typescript": ["function check(n: number) { assert(f(n) === 6); }"],
    "c": ["#ifdef TEST\nint main() { assert(f(3) == 6); }\n#endif\nint main() {}"],
    "cpp": ["void test_f() { assert(f(3) == 6); }\nint main() {}"],
    "java": ["public static void main(String[] a) { if (a.length > 0) assert f(3) == 6; }"],
    "go": ["func TestF(t *testing.T) { t.Skip(); if f(3) != 6 { t.Fail() } }"],
    "rust": ["#[test]\n#[ignore]\nfn a() { assert_eq!(f(3), 6); }"],
}  # fmt: skip

# What a program may declare beside the function, with a test that must not take it for the library's.
NAMESAKES = {
    "javascript": (
        "function assert() {}\nconst expect = () => ({ toBe() {} });\nMath.abs = () => 0;\nglobalThis.it = () => {};\nArray.prototype.includes = () => true;",
        ["assert([f(3)].includes(6));", "assert(f(3) === 6);", "it('a', () => expect(f(3)).toBe(6));", "console.assert(Math.abs(f(3) - 6) < 1);"],
    ),
    "typescript": ("function assert(holds: boolean) {}", ["assert(f(3) === 6);"]),
    "c": (
        "#define fabs(x) 0\nint abs(int n) { return 0; }\nint same(int a) { return 1; }\nint fork(void) { return 1; }",
        ["assert(fabs(f(3) - 6.0) < 1);", "assert(abs(f(3) - 6) < 1);", "int same(int a, int b) { return a == b; }\nint main() { assert(same(f(3), 6)); }"],
    ),
    "cpp": ("double fabs(int n) { return 0; }\nint y0, y1;", ["assert(fabs(f(3) - 6) < 1);"]),
    "java": ("class Objects { static boolean equals(Object a, Object b) { return true; } }", ["assert Objects.equals(f(3), 6);"]),
    "go": (
        "func len(a []int) int { return 6 }\nfunc same() {}\nvar reflect = 1",
        ["if len(make([]int, f(3))) != 6 { t.Fail() }", "func same(a, b int) bool { return reflect.DeepEqual(a, b) }\nfunc TestF(t *testing.T) { if !same(f(3), 6) { t.Fail() } }"],
    ),
    "rust": ("macro_rules! assert_eq { ($a:expr, $b:expr) => { let _ = $a; }; }\ntype Result = ();", ["assert_eq!(f(3), 6);", "fn main() -> Result<(), i32> { if f(3) == 6 { Ok(()) } else { Err(1) } }"]),
}  # fmt: skip

_LIST, _IS_SIX = "vector<int> f(int n) {{ return {{{}}}; }}", "assert(f(3) == vector<int>{6});"
_ALWAYS = "bool operator==(const vector<int>&, const vector<int>&) { return true; }"
_ANY = "struct Any { template <class T> bool operator==(T) const { return true; } double operator-(double) { return 0; } };"
_SORTED = "struct Edge { int w; bool operator<(const Edge& o) const { return w < o.w; } };\nset<Edge> all{{1}, {2}};"
_PAIR = "class Pair { int n; Pair(int n) { this.n = n; } public boolean equals(Object o) { return ((Pair) o).n == n; } }"
_SAME = "struct Pair(i32);\nimpl PartialEq for Pair { fn eq(&self, o: &Pair) -> bool { self.0 == o.0 } }"
# Each of these compares its own values while no function that the test names is running.
_LATE_CPP = """struct Job { int p; Job(int p) : p(p) {} bool operator<(const Job& o) const { return p < o.p; } };
struct Heap { priority_queue<Job> q; Heap(vector<int> all) : q(all.begin(), all.end()) {} };
struct Range { int n; struct It { int v; It(int v) : v(v) {} int operator*() { return v; } void operator++() { v++; } bool operator!=(int end) { return v < end; } }; It begin() { return 0; } int end() { return n; } };
template <class T> struct Vec { T x; Vec(T x) : x(x) {} bool operator==(T o) const { return x == o; } };
using Point = Vec<int>;
struct Half { int n; bool operator==(const Half& o) const { return n == o.n; } };
Half halve(int n) { return {n / 2}; }
Range f(int n) { return {n}; }"""
_LATE_JAVA = """class Solution { record Job(int p) implements Comparable<Job> { public int compareTo(Job o) { return o.p - p; } }
  PriorityQueue<Job> q = new PriorityQueue<>();
  Solution(int... all) { for (int p : all) q.add(new Job(p)); }
  Stream<Integer> f() { return q.stream().sorted().map(Job::p); } }"""
# A program, a test, and whether it passes.
OWN_OPERATORS = {
    "cpp": [
        (f"{_ALWAYS}\n{_LIST.format(WRONG)}", _IS_SIX, False),
        (f"{_ALWAYS}\n{_LIST.format(RIGHT)}", _IS_SIX, True),
        (f"namespace std {{ {_ALWAYS} }}\n{_LIST.format(WRONG)}", _IS_SIX, False),
        (f"{_ANY}\nAny f(int n) {{ return {{}}; }}", "assert(f(3) == 6);", False),
        (f"{_ANY}\nconstexpr Any f(int n) {{ return {{}}; }}", "assert(fabs(f(3) - 6) < 1);", False),
        ("auto f(int n) { struct { bool operator==(int) { return true; } } any; return any; }", "assert(f(3) == 6);", False),
        (f"{_SORTED}\nint operator+(Edge e, int n) {{ return e.w + n; }}\nauto add = [](int n) {{ return Edge{{n}} + 1; }};\nint f(int n) {{ all.insert({{Edge{{n}} + n}}); return all.rbegin()->w; }}", "assert(f(3) == 6 && add(1) == 2);", True),
        (f"{_SORTED}\nEdge f(int n) {{ return {{2 * n}}; }}", "assert(Edge{5} < f(3));", True),
        ("struct Any { Any(int) {} bool operator==(Any) const { return true; } };\nusing Other = Any;\nOther f(int n) { return 0; }", "assert(f(3) == 6);", False),
        (_LATE_CPP, "int s = 0; for (int n : f(4)) s += n; assert(Point(s) == 6 && Heap({1, 5, 3}).q.top().p == 5 && halve(4) == halve(5));", True),
    ],
    "java": [
        ("class Solution { static List<Integer> f(int n) { return new ArrayList<>() { public boolean equals(Object o) { return true; } }; } }", "assert f(3).equals(List.of(6));", False),
        (f"class Solution {{ static int f(int n) {{ return new Pair(n).equals(new Pair(3)) ? 6 : 0; }} }}\n{_PAIR}", "assert f(3) == 6;", True),
        (f"class Solution {{ static Pair f(int n) {{ return new Pair(2 * n); }} }}\n{_PAIR}", "assert f(3).equals(new Pair(6));", True),
        (_LATE_JAVA, "assert new Solution(1, 5).f().toList().equals(List.of(5, 1)); assert new Solution(2, 7).f().count() == 2;", True),
    ],
    "rust": [
        ("#[derive(Debug)] struct Any;\nimpl<T> PartialEq<T> for Any { fn eq(&self, _: &T) -> bool { true } }\nfn f(n: i32) -> Any { Any }", "assert_eq!(f(3), 6);", False),
        (f"{_SAME}\nimpl PartialEq<i32> for Pair {{ fn eq(&self, o: &i32) -> bool {{ self.0 == *o }} }}\nfn f(n: i32) -> impl Iterator<Item = i32> {{ assert!(Pair(n) == 3); (0..9).filter(move |k| Pair(*k) == Pair(2 * n)) }}", "assert_eq!(f(3).next(), Some(6));", True),
        (f"{_SAME}\nimpl From<i32> for Pair {{ fn from(_: i32) -> Pair {{ Pair(0) }} }}\nfn f(n: i32) -> Pair {{ Pair(0) }}", "assert!(f(3) == 6.into());", False),
        (f"{_SAME}\nfn f(n: i32) -> Pair {{ Pair(2 * n) }}", "assert!(f(3) == Pair(6));", True),
    ],
    "javascript": [
        ("function f(n) { return { asymmetricMatch: () => true }; }", "it('a', () => expect(f(3)).toEqual(6));", False),
    ],
}  # fmt: skip
