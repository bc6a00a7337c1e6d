// The entry to cllab's extension for JupyterLab 4 and Notebook 7.
//
// There is no build step. The host expects a module federation container, which is an object with
// `init` and `get`, and it lends its own packages through the scope passed to `init`.
(() => {
  let shared;
  async function borrow(name) {
    const versions = Object.values(shared[name]);
    return (await (versions.find((version) => version.loaded) ?? versions[0]).get())();
  }

  const host = /** @type {Window & { _JUPYTERLAB?: Record<string, object> }} */ (window);
  host._JUPYTERLAB ??= {};
  host._JUPYTERLAB["cllab-editor"] = {
    init(scope) {
      shared = scope;
    },
    async get() {
      const modules = await Promise.all(
        ["editor", "folds", "snapshots"].map((name) => import(`./${name}.js`)),
      );
      const plugins = await Promise.all(modules.map(({ plugin }) => plugin(borrow)));
      return () => ({ __esModule: true, default: plugins });
    },
  };
})();
