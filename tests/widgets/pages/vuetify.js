import { createApp, reactive } from 'vue/dist/vue.esm-bundler.js';
import { createVuetify } from 'vuetify/dist/vuetify.esm.js';
import 'vuetify/dist/vuetify.min.css';
import { CITIES, MANY_CITIES, mount } from './decoys.js';

const chosen = reactive({});
const template = `<v-app>
  <v-select label=Plain v-model=chosen.Plain :items=CITIES />
  <v-autocomplete label=Search v-model=chosen.Search :items=MANY_CITIES />
  <v-autocomplete label=Few v-model=chosen.Few :items=CITIES />
  <v-select label=Many multiple chips v-model=chosen.Many :items=CITIES />
</v-app>`;
createApp({ template, data: () => ({ chosen, CITIES, MANY_CITIES }) }).use(createVuetify()).mount(mount());
window.truth = () => JSON.parse(JSON.stringify(chosen));
