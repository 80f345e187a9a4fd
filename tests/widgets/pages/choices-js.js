import Choices from 'choices.js';
import 'choices.js/public/assets/styles/choices.css';
import { CITIES, mount } from './decoys.js';

const options = CITIES.map((city) => `<option>${city}`).join('');
const host = mount(`<label for=many>Many</label><select id=many multiple>${options}</select>`);
const many = new Choices(host.querySelector('select'));
window.truth = () => many.getValue(true);
