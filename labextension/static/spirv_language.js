// SPIR-V assembly, as a CodeMirror stream parser.

export const spirvAssembly = {
  name: "spirv",
  token(stream) {
    if (stream.sol() && stream.match(/^\s*%%cl.*/)) return "meta";
    if (stream.match(/^;.*/)) return "comment";
    if (stream.match(/^"(\\.|[^"\\])*"?/)) return "string";
    if (stream.match(/^%[\w.]+/)) return "variableName";
    if (stream.match(/^OpType\w+/)) return "propertyName"; // themes have no colour for types
    if (stream.match(/^Op[A-Z]\w*/)) return "keyword";
    if (stream.match(/^-?\d[\w.+-]*/)) return "number";
    if (stream.match(/^\w+/)) return "variableName.standard"; // an enumerant
    return "=|".includes(stream.next()) ? "operator" : null;
  },
  languageData: { commentTokens: { line: ";" } },
};
