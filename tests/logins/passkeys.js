// A relying party's page. It reports each passkey that it makes, and each signature, before it resolves.
const challenge = new Uint8Array(16);
const fromId = (id) => Uint8Array.fromBase64(id, { alphabet: "base64url" });

async function report(what) {
  await fetch(`/report?${new URLSearchParams(what)}`);
  return what.id ?? what.error;
}

window.register = async (name, residentKey = "required") => {
  const { id } = await navigator.credentials.create({
    publicKey: {
      challenge,
      rp: { name: "Test" },
      user: { id: new TextEncoder().encode(name), name, displayName: name },
      pubKeyCredParams: [{ type: "public-key", alg: -7 }],
      authenticatorSelection: { residentKey, userVerification: "required" },
    },
  });
  return report({ id, count: 0 });
};

window.signIn = (...ids) =>
  navigator.credentials
    .get({ publicKey: { challenge, allowCredentials: ids.map((id) => ({ type: "public-key", id: fromId(id) })) } })
    .then(
      ({ id, response }) => report({ id, count: new DataView(response.authenticatorData).getUint32(33) }),
      (error) => report({ error: error.name }),
    );

if (location.search === "?now") window.signIn();
