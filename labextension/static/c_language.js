// OpenCL C and CUDA C, as CodeMirror stream parsers.
import { indent, noteToken, startIndent } from "./c_indent.js";

const words = (pattern) => new RegExp(`^(?:${pattern.trim().split(/\s+/).join("|")})$`);

const C_KEYWORDS = `
  break case const continue default do else enum extern for goto if inline restrict return sizeof
  static struct switch typedef union volatile while __attribute__`;
const C_CONSTANTS = `
  true false NULL NAN INFINITY (M|FLT|DBL)_\\w+ U?(CHAR|SHRT|INT|LONG)_M(AX|IN)`;
const C_MATHS = `
  a?(sin|cos|tan)(h|pi)? atan2 sincos exp(2|10|m1)? log(2|10|1p)? pow r?sqrt cbrt hypot f?abs
  f?min f?max floor ceil round rint trunc fmod fma is(nan|inf|finite) copysign erfc?`;
const NUMBER = /^(0x[\da-f.]+(p[-+]?\d+)?|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)[fhul]*/i;

export const openclC = parser("opencl", {
  keyword: words(`${C_KEYWORDS}
    (__)?(kernel|global|local|constant|private|generic|read_only|write_only|read_write)`),
  type: words(`
    (u?(char|short|int|long)|half|float|double)(2|3|4|8|16)? void bool signed unsigned
    (size|ptrdiff|u?intptr|sampler|event|image[123]d\\w*)_t atomic_(u?int|u?long|float|double|flag)`),
  constant: words(`${C_CONSTANTS} MAXFLOAT CLK_\\w+`),
  builtIn: words(`${C_MATHS}
    get_(global|local|group|num|work|image|sub_group|enqueued)_\\w+ barrier (read_|write_)?mem_fence
    (atomic|atom|convert|as|native|half|fast|work_group|sub_group|async_work_group)_\\w+
    (read|write)_image(f|i|ui|h) v(load|store)\\w* printf assert prefetch wait_group_events pow[nr]
    clamp mix (smooth)?step sign fract (mad|mul)(24|_hi)? (add|sub|mad)_sat dot cross length
    distance normalize degrees radians (bit)?select shuffle2? any all popcount clz ctz rotate`),
});

export const cudaC = parser("cuda", {
  keyword: words(`${C_KEYWORDS}
    __(global|device|host|shared|constant|restrict|forceinline|noinline|launch_bounds)__
    auto class constexpr namespace operator template this typename using
    (static|reinterpret|const)_cast`),
  type: words(`
    (u?(char|short|int|long|longlong)|float|double)[1-4]? (__)?half2? void bool signed unsigned
    dim3 (size|ptrdiff|u?intptr|u?int(8|16|32|64))_t`),
  constant: words(`${C_CONSTANTS} nullptr`),
  variable: words("threadIdx blockIdx blockDim gridDim warpSize"),
  builtIn: words(`(${C_MATHS.trim().split(/\s+/).join("|")})f? __\\w+ atomic[A-Z]\\w* make_\\w+
    printf assert`),
});

function parser(name, vocabulary) {
  function wordStyle(word, stream, state) {
    if (vocabulary.keyword.test(word)) return "keyword";
    if (vocabulary.type.test(word)) return "propertyName"; // themes have no colour for types
    if (vocabulary.constant.test(word)) return "number";
    if (vocabulary.variable?.test(word)) return "variableName.standard";
    // Even a plain name needs a style, or JupyterLab would not complete it.
    if (!stream.match(/^\s*\(/, false)) return "variableName";
    if (vocabulary.builtIn.test(word)) return "variableName.standard";
    return state.open.length ? "variableName" : "variableName.definition.function";
  }

  function codeStyle(stream, state) {
    if (stream.match(/^"(\\.|[^"\\])*"?|^'(\\.|[^'\\])*'?/)) return "string";
    if (stream.match(NUMBER)) return "number";
    if (stream.match(/^\w+/)) return wordStyle(stream.current(), stream, state);
    return "+-*/%=<>!&|^~?".includes(stream.next()) ? "operator" : null;
  }

  return {
    name,
    startState: () => ({ inComment: false, ...startIndent() }),
    token(stream, state) {
      if (state.inComment || stream.match("/*")) {
        state.inComment = !stream.match(/^.*?\*\//);
        if (state.inComment) stream.skipToEnd();
        return "comment";
      }
      if (stream.sol() && stream.match(/^\s*(%%\w.*|#\s*include.*|#\s*\w+)/)) return "meta";
      if (stream.match(/^\/\/.*/)) return "comment";
      if (stream.eatSpace()) return null;
      const style = codeStyle(stream, state);
      if (!/^\s*#/.test(stream.string)) noteToken(state, stream);
      return style;
    },
    indent,
    languageData: {
      commentTokens: { line: "//", block: { open: "/*", close: "*/" } },
      indentOnInput: /^\s*([{}]|case |default:)$/,
    },
  };
}
