import Sortable from 'sortablejs';
import { mount } from './decoys.js';

const list = (name, items) => `<ul aria-label=${name} style="min-height: 60px; border: 1px solid">${
  items.map((item) => `<li data-id=${item} style="padding: 10px">${item}</li>`).join('')}</ul>`;
const settings = { group: 'all', animation: 150, forceFallback: location.search.includes('fallback') };
const lists = [list('Todo', ['Wash', 'Cook', 'Shop', 'Read']), list('Done', [])].map((html) => new Sortable(mount(html).firstChild, settings));
window.truth = () => lists.map((one) => one.toArray());
