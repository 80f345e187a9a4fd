// A logged object as text. It throws on a cycle, and the console then shows the object's type.
function () {
  return JSON.stringify(this).slice(0, 100000);
}
