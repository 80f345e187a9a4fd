import $ from 'jquery';
import select2 from 'select2';
import 'select2/dist/css/select2.css';
import { CITIES, mount } from './decoys.js';

select2(window, $);
const options = CITIES.map((label, index) => `<option value=c${index}>${label}`).join('');
const transport = ({ data }, done) => {
  setTimeout(done, 200, { results: CITIES.filter((text) => text.includes(data.term)).map((text) => ({ id: text, text })) });
};
const KINDS = {
  Typed: [`<select><option>${options}</select>`, { placeholder: 'Choose' }],
  Plain: [`<select>${options}</select>`, { minimumResultsForSearch: Infinity }],
  Many: [`<select multiple>${options}</select>`, {}],
  Remote: ['<select></select>', { minimumInputLength: 2, ajax: { transport, delay: 250 } }],
};
for (const [name, [html, settings]] of Object.entries(KINDS)) {
  $(mount(`<label for=${name}>${name}</label> ${html}`)).find('select').attr('id', name).select2({ width: '300px', ...settings });
}
const chosen = {};
$('select').on('change', ({ target }) => (chosen[target.id] = $(target).select2('data').map(({ text }) => text)));
window.truth = () => chosen;
