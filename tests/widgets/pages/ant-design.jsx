import Select from 'antd/es/select';
import { createRoot } from 'react-dom/client';
import { CITIES, mount } from './decoys.js';

const chosen = {};
const options = CITIES.map((value) => ({ value }));
const KINDS = { Plain: {}, Search: { showSearch: true }, Many: { mode: 'multiple' } };
createRoot(mount()).render(Object.entries(KINDS).map(([name, settings]) =>
  <Select key={name} aria-label={name} options={options} style={{ width: 500, margin: 8 }} onChange={(value) => (chosen[name] = value)} {...settings} />));
window.truth = () => chosen;
