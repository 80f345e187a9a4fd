import IMask from 'imask';
import { mount } from './decoys.js';

const MASKS = {
  Phone: { mask: '+{7} (000) 000-00-00', lazy: false },
  Card: { mask: '0000 0000 0000 0000' },
  Day: { mask: Date, lazy: false },
  Amount: { mask: Number, thousandsSeparator: '.', radix: ',', mapToRadix: [], scale: 2 },
};
const masks = Object.entries(MASKS).map(([name, settings]) => [name, IMask(mount(`<input aria-label=${name}>`).firstChild, settings)]);
window.truth = () => Object.fromEntries(masks.map(([name, mask]) => [name, mask.value]));
