// Controls with the same words as the widgets beside them. No action may touch these.
document.body.insertAdjacentHTML('afterbegin', `<label>Delete these <select id=decoyList multiple size=2>
  <option>Oslo<option>Lima<option>City 900</select></label>
  <ul id=decoyBox role=listbox aria-label=Recent><li role=option>Oslo<li role=option>Lima</ul>
  <label>Scratch <textarea id=decoyText>untouched</textarea></label>`);
let touches = 0;
for (const decoy of [decoyList, decoyBox, decoyText]) {
  for (const type of ['pointerdown', 'input', 'keydown']) decoy.addEventListener(type, () => touches++);
}
window.decoyTouches = () => touches;

export const CITIES = ['Bern', 'Lima', 'Oslo East', 'Oslo', 'Paris'];
export const MANY_CITIES = Array.from({ length: 1000 }, (_, index) => `City ${index}`);
export function mount(html = '') {
  const host = document.body.appendChild(document.createElement('div'));
  host.style = 'width: 600px; margin: 12px 0';
  host.innerHTML = html;
  return host;
}
